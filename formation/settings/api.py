REST_FRAMEWORK: dict[str, object] = {}
