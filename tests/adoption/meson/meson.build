project('bank_transfer', 'c', default_options: ['warning_level=3', 'werror=true'])
locked = dependency('locked')
program = executable('bank_transfer', 'bank_transfer.c', dependencies: locked)
custom_target(input: program, output: 'predicates.stamp', capture: true, build_by_default: true,
    command: [locked.get_variable('generator'), '--check-predicates', '-p', '.'])
