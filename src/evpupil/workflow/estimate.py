def cpu_warning(config):
    return None
