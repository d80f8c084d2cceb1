locked_layer(sync)
