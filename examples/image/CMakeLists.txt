add_executable(image_demo main.c basics.c faces.c blur.c portraits.c)
tactus_target_defaults(image_demo)
target_link_libraries(image_demo PRIVATE tactus_io tactus_app)

add_executable(image_video video.c)
tactus_target_defaults(image_video)
target_link_libraries(image_video PRIVATE tactus_io tactus_app)
