# The custom resources that usher knows. Each entry is the `spec` of an UsherLayout.
- group: viya.sas.com
  kind: CASDeployment
  lacks: [nodeSelector]
  sites:
    - {path: spec.controllerTemplate.spec, hasMetadata: true}
    - {path: spec.controllerTemplateAdditions.spec, extends: spec.controllerTemplate.spec}
    - {path: spec.workerTemplateAdditions.spec, extends: spec.controllerTemplate.spec}

- group: opendistro.sas.com
  kind: OpenDistroCluster
  lacks: [nodeSelector]
  sites:
    - {path: spec, make: template.spec, hasMetadata: true}

- group: postgres-operator.crunchydata.com
  kind: PostgresCluster
  lacks: [nodeSelector, schedulerName]
  ignore: [containers, volumes] # only sidecars, and a map
  sites:
    - {path: "spec.instances[*]"}
    - {path: spec.backups.pgbackrest, make: repoHost}
    - {path: spec.backups.pgbackrest, make: jobs, lacks: [topologySpreadConstraints]}
    - {path: spec.backups.pgbackrest.restore, lacks: [topologySpreadConstraints]}
    - {path: spec.dataSource.pgbackrest, lacks: [topologySpreadConstraints]}
    - {path: spec.dataSource.postgresCluster, lacks: [topologySpreadConstraints]}
    - {path: spec.proxy.pgBouncer}
    - {path: spec.userInterface.pgAdmin}

# Rules about pods have the shape of a pod template, and are none.
- {group: "*kyverno.io", kind: "*"}
- {group: "*.gatekeeper.sh", kind: "*"}
- {group: policy.open-cluster-management.io, kind: "*"}
- {group: placement.usher, kind: "*"}
