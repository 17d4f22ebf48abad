# What the scripts beside this one share: a scratch folder, packages and virtual environments.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

install_packages() {
  if ! dpkg -s "$@" >/dev/null 2>&1; then
    local as_root
    as_root=$([ "$(id -u)" = 0 ] && echo env || echo sudo)
    "$as_root" apt-get update -qq
    "$as_root" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
  fi
}

enter_environment() {
  python3 -m venv "$work/$1"
  . "$work/$1/bin/activate"
}

# Installs the requirements of one of the package's extras, and any further ones, without the package.
install_extra() {
  python -c "
import tomllib
print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']['$1'])
" | xargs pip install -q "${@:2}"
}
