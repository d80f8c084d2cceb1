locked_layer(core)
