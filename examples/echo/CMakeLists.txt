add_executable(stereo_echo main.c echo.c)
tactus_target_defaults(stereo_echo)
target_link_libraries(stereo_echo PRIVATE tactus_audio tactus_app)
