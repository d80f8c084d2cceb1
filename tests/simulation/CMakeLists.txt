# The simulation has one thread, so ThreadSanitizer has nothing to check.
if(LOCKED_SANITIZE MATCHES thread)
    return()
endif()

function(locked_simulation_options target)
    locked_compile_options(${target})
    target_compile_options(${target} PRIVATE -UNDEBUG)
    target_link_libraries(${target} PUBLIC locked_checker)
endfunction()

function(add_engine_library target type)
    add_library(${target} ${type} ${ARGN})
    locked_simulation_options(${target})
    target_compile_options(${target} PRIVATE "SHELL:-include simulation/platform.h")
endfunction()

# The engine, with assertions and on the simulated platform. The layers below it are the product's.
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/runtime/sync/*.c")
add_engine_library(locked_simulated_engine STATIC ${engine_sources})

add_library(locked_simulator OBJECT
    client.c coroutine.c exchange.c network.c platform.c scheduler.c server.c subscription.c trace.c)
add_library(locked_scenario OBJECT injection.c main.c rules.c scenario.c workload.c)
add_library(locked_deadlock_scenario OBJECT deadlock_scenario.c main.c)
locked_simulation_options(locked_simulator)
locked_simulation_options(locked_deadlock_scenario)
locked_simulation_options(locked_scenario)

add_executable(simulation)
target_link_libraries(simulation PRIVATE locked_scenario locked_simulator locked_simulated_engine)

set(seed_count 5000)
if(LOCKED_SANITIZE)
    set(seed_count 1000)
endif()
math(EXPR second_seed "${seed_count} + 1")
add_test(NAME simulation_seeds_1 COMMAND simulation --count ${seed_count})
add_test(NAME simulation_seeds_2 COMMAND simulation --seed ${second_seed} --count ${seed_count})
add_test(NAME simulation_replay
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/test_replay.sh" $<TARGET_FILE:simulation>)

add_executable(simulation_deadlock)
target_link_libraries(simulation_deadlock PRIVATE
    locked_deadlock_scenario locked_simulator locked_simulated_engine)
add_test(NAME simulation_deadlock COMMAND simulation_deadlock --count 1000)

add_executable(test_simulation_scripts script.c test_scripts.c)
locked_compile_options(test_simulation_scripts)
target_link_libraries(test_simulation_scripts PRIVATE
    locked_simulator locked_simulated_engine PkgConfig::LOCKED_CMOCKA)
add_test(NAME simulation_scripts COMMAND test_simulation_scripts)

# Builds the simulation with one source file mutated. Its object takes the place of the archive's.
# `mutated_scenario` names the scenario that runs.
function(define_mutation name file rule original mutated)
    set(source "${PROJECT_SOURCE_DIR}/runtime/sync/${file}")
    set(output "${CMAKE_CURRENT_BINARY_DIR}/mutations/${name}.c")
    add_custom_command(OUTPUT "${output}"
        COMMAND "${CMAKE_COMMAND}" "-DNAME=${name}" "-DSOURCE=${source}" "-DOUTPUT=${output}"
                -P "${CMAKE_CURRENT_SOURCE_DIR}/mutate.cmake"
        DEPENDS "${source}" mutate.cmake mutations.cmake VERBATIM)
    add_engine_library(locked_mutation_${name} OBJECT "${output}")
    target_compile_options(locked_mutation_${name} PRIVATE -Wno-unused -Wno-unused-parameter)
    set_target_properties(locked_mutation_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    add_executable(simulation_${name})
    target_link_libraries(simulation_${name} PRIVATE
        locked_mutation_${name} ${mutated_scenario} locked_simulator locked_simulated_engine)
    add_test(NAME simulation_finds_${name} COMMAND simulation_${name} --count 10000)
    set_tests_properties(simulation_finds_${name} PROPERTIES
        PASS_REGULAR_EXPRESSION "seed [0-9]+ failed: [0-9.]+ (${rule}):")
endfunction()

# They show that the rules can fail, to which a sanitizer adds nothing.
if(NOT LOCKED_SANITIZE)
    include(mutations.cmake)
endif()
