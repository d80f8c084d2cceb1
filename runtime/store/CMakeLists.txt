locked_layer(store)

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" redis/lua/*.lua)
file(GLOB libraries CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" redis/lua/lib/*.lua)
locked_embed_lua(locked_store store_scripts SCRIPTS ${scripts} LIBRARIES ${libraries})
