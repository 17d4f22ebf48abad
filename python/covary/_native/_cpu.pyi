host_level: int
built_levels: str
