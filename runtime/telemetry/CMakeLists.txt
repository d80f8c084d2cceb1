locked_layer(telemetry)
