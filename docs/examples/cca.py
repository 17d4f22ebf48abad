"""How the shape of a tumour's cells relates to their size. Saves cca.png."""

import matplotlib.pyplot as plt

from covary import CCA, datasets, plot

cancer = datasets.load_breast_cancer()
size, shape = cancer.data[:, [0, 3, 20, 23]], cancer.data[:, [4, 5, 6, 7, 8, 9]]
model = CCA().fit(size, shape)
print(model.summary())

figure, panels = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for pair, ax in enumerate(panels):
    plot.canonical_pairs(model, size, shape, cancer.target_names[cancer.target], pair=pair, ax=ax)
figure.savefig("cca.png", dpi=90)
