project('zookeeper_user', 'c')
executable('connect', 'connect.c', c_args: '-std=gnu23', dependencies: dependency('locked-zookeeper'))
