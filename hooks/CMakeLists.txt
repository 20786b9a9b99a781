set(layout ${PROJECT_SOURCE_DIR}/pacue_gui/layout.py)
add_custom_command(OUTPUT layout.h COMMAND Python::Interpreter -I ${layout} layout.h DEPENDS ${layout})

file(GLOB core_sources CONFIGURE_DEPENDS core/*.cpp)
add_library(pacue-core OBJECT ${core_sources} layout.h)
target_include_directories(pacue-core PUBLIC core ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(pacue-core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# A hook brings its own C++ runtime and shows the application nothing but its export map. It is
# never unloaded, since its thread and its callbacks outlive any dlclose.
function(add_hook api)
  file(GLOB sources CONFIGURE_DEPENDS ${api}/*.cpp)
  add_library(pacue-${api} MODULE ${sources})
  target_link_libraries(pacue-${api} PRIVATE pacue-core)
  target_link_options(
    pacue-${api} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--as-needed,--gc-sections,--no-undefined,-z,nodelete
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${api}/exports.map)
  install(TARGETS pacue-${api} DESTINATION pacue_gui/hooks)
endfunction()

add_hook(opencl)
target_include_directories(pacue-opencl SYSTEM PRIVATE ${OPENCL_HEADERS})
