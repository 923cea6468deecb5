add_executable(wake_word main.c listener.c)
tactus_target_defaults(wake_word)
target_link_libraries(wake_word PRIVATE tactus_io tactus_app)
