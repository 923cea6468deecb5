tactus_require(SPEEXDSP speexdsp libspeexdsp-dev)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tactus_audio ${sources} $<TARGET_OBJECTS:tactus_base>)
add_library(tactus::audio ALIAS tactus_audio)
tactus_target_defaults(tactus_audio)
set_target_properties(tactus_audio PROPERTIES OUTPUT_NAME tactus-audio EXPORT_NAME audio)
target_link_libraries(tactus_audio PUBLIC tactus PRIVATE PkgConfig::SPEEXDSP)
