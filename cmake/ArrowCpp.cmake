# Defines evtok_arrow: Arrow C++ with Parquet, from the system or conda if they have it, else from
# a pyarrow wheel. In that case arrow_wheel_libraries lists the two shared libraries,
# arrow_wheel_services those for S3 and GCS, which the backend loads only when it meets a URI, and
# arrow_wheel_licenses the files that must go along with them.

set(oldest_arrow 21)

add_library(evtok_arrow INTERFACE)

# Arrow's version files accept one major release only, so the bound is checked here.
find_package(Arrow CONFIG QUIET)
if(Arrow_FOUND AND Arrow_VERSION VERSION_GREATER_EQUAL oldest_arrow)
    find_package(Parquet CONFIG QUIET HINTS ${Arrow_DIR}/../Parquet)
endif()
if(TARGET Parquet::parquet_shared)
    message(STATUS "Using Arrow ${Arrow_VERSION} from ${Arrow_DIR}")
    target_link_libraries(evtok_arrow INTERFACE Parquet::parquet_shared Arrow::arrow_shared)

    # conda builds Arrow against a C++ library of its own, often newer than the compiler's.
    get_target_property(arrow_library Arrow::arrow_shared LOCATION)
    cmake_path(REPLACE_FILENAME arrow_library libstdc++.so.6 OUTPUT_VARIABLE cxx_library)
    if(EXISTS ${cxx_library})
        target_link_libraries(evtok_arrow INTERFACE ${cxx_library})
    endif()
    return()
endif()

execute_process(
    COMMAND ${EVTOK_PYTHON} -c "import pyarrow; print(pyarrow.__path__[0])"
    OUTPUT_VARIABLE wheel OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)

# A wheel has no unversioned names for the linker to find, so it gets full paths.
foreach(name parquet arrow)
    set(library "")
    if(wheel)
        file(GLOB library CONFIGURE_DEPENDS
             ${wheel}/lib${name}.so.[0-9][0-9][0-9][0-9] ${wheel}/lib${name}.[0-9]*.dylib)
    endif()
    if(NOT library)
        message(FATAL_ERROR
            "The command needs Arrow C++ ${oldest_arrow} or later with Parquet, or a pyarrow wheel "
            "in ${EVTOK_PYTHON}. Run `make` to get one, or build the library alone with "
            "-DEVTOK_COMMAND=OFF.")
    endif()
    list(APPEND arrow_wheel_libraries ${library})
endforeach()

foreach(name s3 gcs)
    file(GLOB library CONFIGURE_DEPENDS
         ${wheel}/libarrow_${name}.so.[0-9][0-9][0-9][0-9] ${wheel}/libarrow_${name}.[0-9]*.dylib)
    list(APPEND arrow_wheel_services ${library})
endforeach()

file(GLOB arrow_wheel_licenses ${wheel}-*.dist-info/licenses/*.txt ${wheel}-*.dist-info/[LN]*.txt)

message(STATUS "Using Arrow from ${wheel}")
target_include_directories(evtok_arrow SYSTEM INTERFACE ${wheel}/include)
target_link_libraries(evtok_arrow INTERFACE ${arrow_wheel_libraries})
