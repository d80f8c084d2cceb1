locked_layer(guard)
