add_executable(denoise denoise.c denoiser.c)
tactus_target_defaults(denoise)
target_link_libraries(denoise PRIVATE tactus_io tactus_app)
