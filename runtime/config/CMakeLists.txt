locked_layer(config)
