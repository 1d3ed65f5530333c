# `pgweave check --catalog FILE` validates this file, and a running server takes it as soon as it is saved.
version: 1

sources:
  sample: {type: files, path: files}

  # Keep secrets out of this file. The Debian package's service has the variables of /etc/pgweave/environment.
  # crm: {type: postgres, dsn: "${CRM_DSN}"}
  # erp: {type: hana, dsn: "${ERP_DSN}"}

views:
  reporting.countries:
    sql: SELECT country, count(*) AS regions FROM sample.regions GROUP BY 1

# Without users and tls, the server listens only on loopback, and lets anyone there in as an admin.
# users:
#   ana: {password: "${ANA_PASSWORD}", roles: [analyst]}
# roles:
#   analyst: {select: [reporting.*]}
# tls: {cert: server.crt, key: server.key}
