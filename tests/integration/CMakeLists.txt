# integration_test(NAME LABEL pytest-argument...)
#
# Each entry is one pytest run, whose tests share a database server and a broker.
function(integration_test name label)
  add_test(NAME integration.${name}
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/python -m pytest -p no:cacheprovider ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(integration.${name} PROPERTIES
    ENVIRONMENT TAILRACE_BIN=${PROJECT_BINARY_DIR}/tailrace LABELS ${label} TIMEOUT 3600 COST 100)
endfunction()

integration_test(checker integration test_checker.py)

integration_test(postgres.common integration --source postgres -m "not long" common)
integration_test(postgres.own integration --source postgres -m "not long" postgres)
integration_test(postgres.long long --source postgres -m long common)
integration_test(postgres.own.long long --source postgres -m long postgres)

integration_test(security integration --source postgres -m "not long" security)
integration_test(security.long long --source postgres -m long security)
integration_test(security.mysql long --source mysql -k "database_login or (no_command and not scram)" security)

set(usual "not long and not sourceless")
integration_test(ops integration --source postgres -m "not long" ops)
integration_test(ops.long long --source postgres -m long ops)
integration_test(ops.mysql long --source mysql -m "not sourceless" ops)
integration_test(formats integration --source postgres -m "not long" -k "not test_layouts" formats)
integration_test(formats.long long --source postgres -m long formats)
integration_test(formats.rest long --source postgres formats/test_layouts.py)
integration_test(formats.mysql long --source mysql -m "not sourceless" formats)
integration_test(compat.postgres long --source postgres ${PROJECT_SOURCE_DIR}/tests/compat)
integration_test(compat.mysql long --source mysql -m "not sourceless" ${PROJECT_SOURCE_DIR}/tests/compat)
foreach(version RANGE 13 18)
  integration_test(postgres-${version} versions --source postgres-${version} -m "core and ${usual}" common postgres)
endforeach()

# The shared logic has run on PostgreSQL, so most of it runs on MySQL only with the long tests.
set(quick core a_backfill_reads_the_named a_backfill_that_cannot_work a_row_too_large a_silent_stream
  "(test_silence and ridden_out)")
list(JOIN quick " or " quick)
integration_test(mysql.common integration --source mysql -m "${usual}" -k "${quick}" common)
integration_test(mysql.common.rest long --source mysql -m "${usual}" -k "not (${quick})" common)
integration_test(mysql.own integration --source mysql -m "core and ${usual}" mysql)
integration_test(mysql.own.rest long --source mysql -m "not core and ${usual}" mysql)
integration_test(mysql-nogtid integration --source mysql-nogtid -m "core and ${usual}" -k test_mysql_positions mysql)
integration_test(mysql-nogtid.rest long --source mysql-nogtid -m "core and ${usual}" -k "not test_mysql_positions"
  common mysql)
integration_test(mariadb integration --source mariadb -m "core and ${usual}" mysql)
integration_test(mariadb.rest long --source mariadb -m "${usual}" -k "(core and not test_mysql_) or (test_mysql_ and not core)"
  common mysql)
integration_test(mysql.long long --source mysql -m "long and not sourceless" common)
integration_test(mysql.own.long long --source mysql -m "long and not sourceless" mysql)
foreach(source mysql-nogtid mariadb)
  integration_test(${source}.long long --source ${source} -m "long and not sourceless" common/test_kills.py common/test_silence.py mysql)
endforeach()
integration_test(mariadb.migrations long --source mariadb -m "long and not sourceless"
  common/test_hidden_columns.py common/test_hidden_rule_changes.py common/test_hidden_model.py common/test_drops.py
  common/test_upgrade.py)
integration_test(mariadb.schemas long --source mariadb -m "long and not sourceless"
  common/test_migrations.py common/test_migration_model.py common/test_key_changes.py)
foreach(version 8.0 9)
  integration_test(mysql-${version} versions --source mysql-${version} -m "core and ${usual}" common mysql)
endforeach()

integration_test(redis integration --source postgres -m "not long" redis)
integration_test(redis.long long --source postgres -m long redis)
integration_test(redis.mysql long --source mysql -m "not sourceless" redis)
foreach(version redis-8 valkey)
  integration_test(${version} versions --source postgres redis)
  set_property(TEST integration.${version} APPEND PROPERTY ENVIRONMENT TAILRACE_REDIS=${version})
endforeach()

integration_test(nats integration --source postgres -m "not long" nats)
integration_test(nats.long long --source postgres -m long nats)
integration_test(nats.mysql long --source mysql -m "not sourceless" nats)

integration_test(failover integration --source mariadb -m "not long" failover)
foreach(source postgres-17 mysql mariadb)
  integration_test(failover.${source} long --source ${source} failover)
endforeach()

# The longest begin first, so that none of them runs alone at the end.
foreach(name postgres.long postgres.own.long mysql.long mysql.own.long mysql-nogtid.long mariadb.long mariadb.schemas
    ops.long)
  set_tests_properties(integration.${name} PROPERTIES COST 1000)
endforeach()
