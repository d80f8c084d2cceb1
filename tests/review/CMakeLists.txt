if(NOT TARGET locked-gen)
    return()
endif()

# page.sh needs a browser, and speed.sh is a benchmark; `./run page` and the manual start those.
foreach(suite findings large output predicates target)
    add_test(NAME review_${suite}
        COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${suite}.sh" "$<TARGET_FILE_DIR:locked-gen>")
    set_tests_properties(review_${suite} PROPERTIES LABELS generator TIMEOUT 300)
endforeach()
set_tests_properties(review_large review_predicates review_target PROPERTIES
    LABELS "generator;plain;toolchains")
