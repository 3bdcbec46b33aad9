"""How each view looks. These modules lay things out; what there is to show comes from `radkit.analysis`."""
