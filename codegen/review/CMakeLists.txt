find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LOCKED_REVIEW_JANSSON REQUIRED IMPORTED_TARGET jansson>=2.13)

# Each directory includes only those after it: report, analysis, collect, model.
add_library(locked_review STATIC
    review.c output_directory.c predicate_check.c

    report/escape.c report/html.c report/json.c report/report.c report/sarif.c report/svg.c
    report/text.c

    analysis/ambiguous_keys.c analysis/analysis.c analysis/call_graph.c analysis/conflicts.c
    analysis/cycles.c analysis/findings.c analysis/graph.c analysis/ignored_refusals.c
    analysis/leases.c analysis/linker.c analysis/lock_order.c analysis/nested_locks.c
    analysis/pointer_targets.c analysis/predicates.c analysis/returned_callees.c
    analysis/scc_filter.c analysis/similar_keys.c analysis/symbols.c analysis/unread.c

    collect/aliases.c collect/call_cache.c collect/calls.c collect/collect.c
    collect/collector.c collect/compile_database.c collect/compiler_view.c collect/conditionals.c
    collect/cursors.c collect/function_body.c collect/function_tables.c
    collect/held_locks.c collect/initializer.c collect/parallel.c collect/preprocessor.c
    collect/project_files.c collect/results.c collect/site.c collect/struct_members.c
    collect/suppression.c collect/unread_code.c collect/value_tracking.c

    model/call_encoding.c model/diff.c model/summary.c model/symbolic_value.c)
target_link_libraries(locked_review
    PUBLIC locked_codegen
    PRIVATE PkgConfig::LOCKED_REVIEW_JANSSON Threads::Threads)
locked_compile_options(locked_review)
