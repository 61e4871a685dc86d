cmake_minimum_required(VERSION 3.16)
project(atres_ros)

set(interface_packages action_msgs builtin_interfaces geometry_msgs sensor_msgs std_msgs unique_identifier_msgs)
foreach(package ament_cmake ament_cmake_python rosidl_default_generators ${interface_packages})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS action/*.action msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${interface_packages})

# CMake refuses to export a path inside the source folder, which numpy's headers are when the venv is there.
get_target_property(includes ${PROJECT_NAME}__rosidl_generator_py INTERFACE_INCLUDE_DIRECTORIES)
if(includes)
  set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py
    PROPERTY INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${includes}>")
endif()

# rosidl already installs a Python package of this name, so ament_python_install_package would clash with it.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME} DESTINATION ${python_dir} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY scripts/ DESTINATION lib/${PROJECT_NAME} USE_SOURCE_PERMISSIONS)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
