include(${CMAKE_CURRENT_LIST_DIR}/tactusTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/AddModel.cmake)
