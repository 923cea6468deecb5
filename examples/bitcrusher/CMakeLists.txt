add_executable(bitcrusher main.c bitcrusher.c plot.c)
tactus_target_defaults(bitcrusher)
target_link_libraries(bitcrusher PRIVATE tactus_app)
tactus_use(bitcrusher PRIVATE popt)
