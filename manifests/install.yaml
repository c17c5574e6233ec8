# Generated from charts/countdownlatch by `make manifests`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: countdownlatch
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: countdownlatch.countdownlatch
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
value: 1000000
description: The countdownlatch operator and its Redis nodes, which gated pods need in order to start.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: countdownlatch-redis
  namespace: "countdownlatch"
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: redis
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: countdownlatch
      app.kubernetes.io/instance: "countdownlatch"
      app.kubernetes.io/component: redis
  # With no egress rule, the nodes can open no connection.
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: 6379, protocol: TCP}
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: countdownlatch
              app.kubernetes.io/instance: "countdownlatch"
              app.kubernetes.io/component: operator
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: countdownlatch
  namespace: "countdownlatch"
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: operator
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: countdownlatch
      app.kubernetes.io/instance: "countdownlatch"
      app.kubernetes.io/component: operator
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: countdownlatch-redis
  namespace: "countdownlatch"
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: redis
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: countdownlatch
      app.kubernetes.io/instance: "countdownlatch"
      app.kubernetes.io/component: redis
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: countdownlatch
  namespace: "countdownlatch"
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: operator
---
# Empty on purpose. The operator's init container fills it once, so no rendering holds or changes the password.
apiVersion: v1
kind: Secret
metadata:
  name: countdownlatch-redis
  namespace: "countdownlatch"
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: redis
type: Opaque
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: countdownlatch
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/version: 0.1.0
  name: countdownlatches.countdownlatch.io
spec:
  group: countdownlatch.io
  names:
    kind: CountDownLatch
    listKind: CountDownLatchList
    plural: countdownlatches
    shortNames:
    - cdl
    - latch
    - latches
    singular: countdownlatch
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - description: Arrivals still needed.
      jsonPath: .status.count
      name: Count
      type: integer
    - jsonPath: .status.phase
      name: Phase
      type: string
    - description: Pods being held.
      jsonPath: .status.heldPods
      name: Held
      type: integer
    - jsonPath: .status.message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.round
      name: Round
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A CountDownLatch holds pods until its parties have arrived. A
          pod waits for it by carrying the scheduling gate countdownlatch.io/NAME,
          or countdownlatch.io/NAME_ROUND if the latch has a round. Deleting a latch
          releases nothing.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What the latch waits for, and for how long.
            properties:
              allowedNamespaces:
                description: Other namespaces whose pods and latches may wait for
                  this latch, or "*" for all. The rest cannot tell that it exists.
                items:
                  maxLength: 63
                  pattern: ^(\*|[a-z0-9]([a-z0-9-]*[a-z0-9])?)$
                  type: string
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              initialCount:
                description: How many different parties must arrive. It defaults to
                  the length of waitFor, and a lower number means any that many of
                  them. It cannot change within a round.
                maximum: 100000
                minimum: 0
                type: integer
              latchTimeoutMs:
                default: 300000
                description: Milliseconds from the start of the round until onTimeout
                  applies, or 0 for never.
                format: int64
                maximum: 315360000000
                minimum: 0
                type: integer
              onTimeout:
                default: Hold
                description: Hold warns, keeps holding and keeps counting. Release
                  lets the pods go although parties are missing, and records why.
                enum:
                - Hold
                - Release
                type: string
              round:
                description: Names this use of the latch, such as a release's version,
                  in letters, digits, '.' and '-'. A new value closes the latch again
                  for the pods that name it. Going back to a released round releases
                  at once; leaving an unreleased one abandons it.
                maxLength: 61
                pattern: ^[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: '''true'' stands for no round in annotations, so write
                    another name'
                  rule: self.lowerAscii() != 'true'
              useKeyspaceNotifications:
                default: true
                description: True follows count-downs made straight to Redis by Pub/Sub,
                  which needs no server setting. False polls, for a Redis that forbids
                  Pub/Sub.
                type: boolean
              waitFor:
                description: The parties. With this list only they count; without
                  it any name may arrive. Objects are looked up in the latch's namespace
                  and need not exist yet. An arrival is remembered, so deleting the
                  object changes nothing. It cannot change within a round.
                items:
                  properties:
                    apiVersion:
                      description: The kind's API version, such as cert-manager.io/v1.
                        Built-in kinds need none.
                      maxLength: 253
                      pattern: ^([a-z0-9]([a-z0-9.-]*[a-z0-9])?/)?[a-z][a-z0-9]*$
                      type: string
                    condition:
                      description: Arrive when this condition is True at the object's
                        current generation.
                      maxLength: 316
                      pattern: ^[A-Za-z0-9]([A-Za-z0-9_./-]*[A-Za-z0-9])?$
                      type: string
                    count:
                      description: With selector, how many matching objects must meet
                        the rule at once.
                      maximum: 100000
                      minimum: 1
                      type: integer
                    kind:
                      description: A Job arrives when it is Complete. A Deployment,
                        StatefulSet or DaemonSet arrives when it is rolled out with
                        a pod available, a Pod when it is Ready or has Succeeded,
                        a Service when it has a ready endpoint, and a CountDownLatch
                        when it is released. Any other kind needs apiVersion and condition.
                      maxLength: 63
                      pattern: ^[A-Za-z][A-Za-z0-9]*$
                      type: string
                    minReady:
                      description: Arrive as soon as this many pods of the current
                        generation are available (for a Service, this many endpoints
                        are ready), without waiting for the rest.
                      maximum: 100000
                      minimum: 1
                      type: integer
                    name:
                      description: The object's name. In a latch with a round, a Job
                        counts only if its name ends in -ROUND or its annotation countdownlatch.io/round
                        names the round.
                      maxLength: 253
                      pattern: ^[a-z0-9]([a-z0-9.:-]*[a-z0-9])?$
                      type: string
                    namespace:
                      description: For a CountDownLatch elsewhere, which must list
                        this one's namespace in allowedNamespaces.
                      maxLength: 63
                      pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                      type: string
                    round:
                      description: For a CountDownLatch, the round to wait for. The
                        default is its current round.
                      maxLength: 61
                      pattern: ^[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?$
                      type: string
                    selector:
                      description: In place of name, the labels of the objects. The
                        entry is one party.
                      properties:
                        matchExpressions:
                          description: Further requirements, as in a Deployment's
                            selector.
                          items:
                            properties:
                              key:
                                maxLength: 317
                                pattern: ^([a-z0-9.-]+/)?[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$
                                type: string
                              operator:
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                items:
                                  maxLength: 63
                                  pattern: ^([A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?)?$
                                  type: string
                                maxItems: 16
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: write values for In and NotIn, and none for
                                Exists and DoesNotExist
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 8
                          type: array
                        matchLabels:
                          additionalProperties:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?)?$
                            type: string
                          description: Labels that an object must have.
                          maxProperties: 16
                          type: object
                          x-kubernetes-validations:
                          - message: 'write each label as KEY: VALUE, with a key such
                              as app or app.kubernetes.io/name; for anything else
                              use matchExpressions'
                            rule: self.all(key, key.matches('^([a-z0-9.-]+/)?[A-Za-z0-9_.-]+$'))
                      type: object
                      x-kubernetes-validations:
                      - message: 'write at least one label, as in {matchLabels: {app:
                          worker}}'
                        rule: (has(self.matchLabels) && size(self.matchLabels) > 0)
                          || (has(self.matchExpressions) && size(self.matchExpressions)
                          > 0)
                    signal:
                      description: Arrives when someone counts down under this name,
                        for example with the annotation arrived.countdownlatch.io/NAME
                        on the latch.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: 'write either {signal: NAME} or {kind: KIND, name: NAME}'
                    rule: has(self.signal) != has(self.kind)
                  - message: 'a signal takes no other field, so write {signal: NAME}'
                    rule: '!has(self.signal) || !(has(self.name) || has(self.selector)
                      || has(self.count) || has(self.apiVersion) || has(self.condition)
                      || has(self.minReady) || has(self.__namespace__) || has(self.round))'
                  - message: write either name, or selector with count, but not both
                    rule: '!has(self.kind) || has(self.name) != has(self.selector)'
                  - message: write selector and count together, to say how many matching
                      objects are needed
                    rule: '!has(self.kind) || has(self.selector) == has(self.count)'
                  - fieldPath: .kind
                    message: write Job, Deployment, StatefulSet, DaemonSet, Pod, Service
                      or CountDownLatch, with that spelling and case, or add apiVersion
                      and condition for another kind
                    rule: '!has(self.kind) || (has(self.apiVersion) && has(self.condition))
                      || self.kind in [''Job'', ''Deployment'', ''StatefulSet'', ''DaemonSet'',
                      ''Pod'', ''Service'', ''CountDownLatch'']'
                  - fieldPath: .apiVersion
                    message: leave apiVersion out for a built-in kind, or add the
                      condition to wait for
                    rule: '!has(self.kind) || !has(self.apiVersion) || has(self.condition)
                      || self.apiVersion == (self.kind == ''Job'' ? ''batch/v1'' :
                      self.kind in [''Pod'', ''Service''] ? ''v1'' : self.kind ==
                      ''CountDownLatch'' ? ''countdownlatch.io/v1alpha1'' : ''apps/v1'')'
                  - fieldPath: .kind
                    message: a Secret or ConfigMap has no conditions, so wait for
                      whatever creates it
                    rule: '!has(self.kind) || !(self.kind in [''Secret'', ''ConfigMap''])
                      || self.?apiVersion.orValue(''v1'') != ''v1'''
                  - fieldPath: .minReady
                    message: write minReady only for a Deployment, StatefulSet, DaemonSet
                      or Service, with no condition
                    rule: '!has(self.minReady) || (!has(self.condition) && self.?kind.orValue('''')
                      in [''Deployment'', ''StatefulSet'', ''DaemonSet'', ''Service''])'
                  - message: 'write namespace and round only with {kind: CountDownLatch,
                      name: NAME}; to wait for an object in another namespace, wait
                      for a latch there'
                    rule: '!(has(self.__namespace__) || has(self.round)) || (self.?kind.orValue('''')
                      == ''CountDownLatch'' && has(self.name) && !has(self.condition))'
                maxItems: 256
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: a party is listed twice, so remove one of the two entries
                  optionalOldSelf: true
                  rule: (oldSelf.hasValue() && oldSelf.value() == self) || [self.map(p,
                    [dyn(p.?signal), dyn(p.?kind), dyn(p.?name), dyn(p.?selector),
                    dyn(p.?__namespace__), dyn(p.?round)])].all(keys, keys.all(key,
                    keys.indexOf(key) == keys.lastIndexOf(key)))
            type: object
            x-kubernetes-validations:
            - message: write waitFor with the parties, or initialCount with the number
                of arrivals needed
              rule: has(self.initialCount) || has(self.waitFor)
            - fieldPath: .initialCount
              message: initialCount is above the number of parties in waitFor, so
                lower it, or leave it out to wait for all of them
              rule: '!has(self.initialCount) || !has(self.waitFor) || self.initialCount
                <= size(self.waitFor)'
            - message: initialCount and waitFor cannot change within a round, so also
                set spec.round to a new value and name it in the pods' gate (countdownlatch.io/NAME_ROUND)
              rule: '(has(self.round) ? self.round : '''') != (has(oldSelf.round)
                ? oldSelf.round : '''') || (has(self.waitFor) ? has(oldSelf.waitFor)
                && self.waitFor == oldSelf.waitFor : !has(oldSelf.waitFor)) && (has(self.initialCount)
                ? self.initialCount : has(self.waitFor) ? size(self.waitFor) : -1)
                == (has(oldSelf.initialCount) ? oldSelf.initialCount : has(oldSelf.waitFor)
                ? size(oldSelf.waitFor) : -1)'
          status:
            default:
              observedGeneration: -1
            description: The durable record of the latch. Back it up with the resource.
            properties:
              arrived:
                description: The parties that have arrived, at most 256.
                items:
                  type: string
                type: array
              conditions:
                description: Ready means set up on a quorum, or released; it does
                  not mean released. Released says that the pods may go. Stalled says
                  that a person is needed.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              count:
                description: Arrivals still needed, as the median of the Redis nodes.
                  Without a quorum, the last known.
                type: integer
              held:
                description: The workloads whose pods are held, at most 50, with the
                  round that they name.
                items:
                  properties:
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    pods:
                      type: integer
                    round:
                      type: string
                  required:
                  - kind
                  - name
                  - pods
                  type: object
                type: array
              heldPods:
                description: The number of pods being held.
                type: integer
              ignored:
                description: Annotations on the latch that have no effect, and why.
                  At most 20.
                items:
                  properties:
                    annotation:
                      type: string
                    message:
                      type: string
                  required:
                  - annotation
                  - message
                  type: object
                type: array
              incarnation:
                description: Identifies this run of the round on Redis. Arrivals never
                  cross incarnations.
                type: string
              message:
                description: The one sentence that matters now.
                type: string
              missing:
                description: The parties in waitFor that have not arrived, each with
                  its reason and progress.
                items:
                  properties:
                    message:
                      type: string
                    name:
                      type: string
                    reason:
                      type: string
                  required:
                  - name
                  - reason
                  - message
                  type: object
                type: array
              nodes:
                description: Each Redis node's count or trouble, while the round is
                  unreleased.
                items:
                  properties:
                    address:
                      type: string
                    count:
                      type: integer
                    error:
                      type: string
                  required:
                  - address
                  type: object
                type: array
              observedGeneration:
                default: -1
                description: The generation that this status describes, or -1 before
                  the operator has seen any.
                format: int64
                type: integer
              phase:
                description: Pending (not yet on a quorum), Waiting, TimedOut (still
                  counting) or Released.
                enum:
                - Pending
                - Waiting
                - TimedOut
                - Released
                type: string
              releasedRounds:
                description: The last 100 rounds that were released, oldest first,
                  and "" for the unnamed round.
                items:
                  type: string
                type: array
              round:
                description: The round that phase, arrived and the conditions speak
                  of.
                type: string
              startedAt:
                description: When the round began. The timeout counts from here.
                format: date-time
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: NAME_ROUND must fit in a gate's 63 characters, so shorten the name
            or the round
          rule: '!has(self.spec) || size(self.metadata.name) + (has(self.spec.round)
            ? 1 + size(self.spec.round) : 0) <= 63'
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: countdownlatch.countdownlatch
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
rules:
  # Its UID tells this cluster's Redis keys from another's.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [countdownlatch.io]
    resources: [countdownlatches]
    verbs: [get]
  - apiGroups: [countdownlatch.io]
    resources: [countdownlatches/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: ["batch"]
    resources: ["jobs"]
    verbs: [list, watch]
  - apiGroups: ["apps"]
    resources: ["deployments"]
    verbs: [list, watch]
  - apiGroups: ["apps"]
    resources: ["statefulsets"]
    verbs: [list, watch]
  - apiGroups: ["apps"]
    resources: ["daemonsets"]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: ["pods"]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: ["services"]
    verbs: [list, watch]
  - apiGroups: ["countdownlatch.io"]
    resources: ["countdownlatches"]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: countdownlatch.countdownlatch.view
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [countdownlatch.io]
    resources: [countdownlatches]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: countdownlatch.countdownlatch.edit
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  # Not the status, which is the record of what was released.
  - apiGroups: [countdownlatch.io]
    resources: [countdownlatches]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: countdownlatch.countdownlatch
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: countdownlatch.countdownlatch}
subjects:
  - kind: ServiceAccount
    name: countdownlatch
    namespace: "countdownlatch"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: countdownlatch-redis
  namespace: "countdownlatch"
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: operator
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [countdownlatch-redis]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: countdownlatch-redis
  namespace: "countdownlatch"
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: countdownlatch-redis}
subjects:
  - kind: ServiceAccount
    name: countdownlatch
    namespace: "countdownlatch"
---
apiVersion: v1
kind: Service
metadata:
  name: countdownlatch-metrics
  namespace: "countdownlatch"
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: operator
spec:
  selector:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/component: operator
  ports:
    - {name: http, port: 8080, targetPort: http}
---
# One address for each node, which outlives its pod: no client is left with a stale DNS answer.
apiVersion: v1
kind: Service
metadata:
  name: countdownlatch-redis-0
  namespace: "countdownlatch"
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: redis
spec:
  selector:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/component: redis
    statefulset.kubernetes.io/pod-name: countdownlatch-redis-0
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
# One address for each node, which outlives its pod: no client is left with a stale DNS answer.
apiVersion: v1
kind: Service
metadata:
  name: countdownlatch-redis-1
  namespace: "countdownlatch"
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: redis
spec:
  selector:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/component: redis
    statefulset.kubernetes.io/pod-name: countdownlatch-redis-1
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
# One address for each node, which outlives its pod: no client is left with a stale DNS answer.
apiVersion: v1
kind: Service
metadata:
  name: countdownlatch-redis-2
  namespace: "countdownlatch"
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: redis
spec:
  selector:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/component: redis
    statefulset.kubernetes.io/pod-name: countdownlatch-redis-2
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: countdownlatch
  namespace: "countdownlatch"
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: operator
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: countdownlatch
      app.kubernetes.io/instance: "countdownlatch"
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: operator
        app.kubernetes.io/instance: countdownlatch
        app.kubernetes.io/name: countdownlatch
    spec:
      serviceAccountName: countdownlatch
      # A Service's variables would start with COUNTDOWNLATCH_, as the settings do.
      enableServiceLinks: false
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      priorityClassName: countdownlatch.countdownlatch
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: operator
              app.kubernetes.io/instance: countdownlatch
              app.kubernetes.io/name: countdownlatch
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/component: operator
                  app.kubernetes.io/instance: countdownlatch
                  app.kubernetes.io/name: countdownlatch
              topologyKey: topology.kubernetes.io/zone
            weight: 100
      initContainers:
        - name: generate-password
          args: [generate-password, countdownlatch-redis, "--key=password"]
          image: "countdownlatch:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 192Mi
      containers:
        - name: operator
          args: [operator]
          image: "countdownlatch:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 192Mi
          env:
            - name: COUNTDOWNLATCH_REDIS
              value: "redis://countdownlatch-redis-0.countdownlatch.svc:6379,redis://countdownlatch-redis-1.countdownlatch.svc:6379,redis://countdownlatch-redis-2.countdownlatch.svc:6379"
            - name: COUNTDOWNLATCH_REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: "countdownlatch-redis", key: "password"}
            - name: COUNTDOWNLATCH_PREFIX
              value: "latch"
            - name: COUNTDOWNLATCH_LOG_FORMAT
              value: json
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 180
          # Ready while every watch is open. Redis does not count: released latches need none.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: countdownlatch-redis
  namespace: "countdownlatch"
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: redis
spec:
  replicas: 3
  serviceName: countdownlatch-redis
  # The nodes are independent, so one that cannot start must not keep the others down.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: countdownlatch
      app.kubernetes.io/instance: "countdownlatch"
      app.kubernetes.io/component: redis
  template:
    metadata:
      labels:
        app.kubernetes.io/component: redis
        app.kubernetes.io/instance: countdownlatch
        app.kubernetes.io/name: countdownlatch
    spec:
      automountServiceAccountToken: false
      # A Service's variables would start with COUNTDOWNLATCH_, as the settings do.
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      priorityClassName: countdownlatch.countdownlatch
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: redis
              app.kubernetes.io/instance: countdownlatch
              app.kubernetes.io/name: countdownlatch
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/component: redis
                  app.kubernetes.io/instance: countdownlatch
                  app.kubernetes.io/name: countdownlatch
              topologyKey: topology.kubernetes.io/zone
            weight: 100
      containers:
        - name: redis
          image: "redis:8-alpine"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          command: [redis-server]
          args:
            - --dir
            - /data
            - --save
            - ""
            - --appendonly
            - "yes"
            # An acknowledged arrival must be on the disk.
            - --appendfsync
            - always
            - --maxmemory
            - "128mb"
            - --maxmemory-policy
            - noeviction
            - --requirepass
            - $(REDISCLI_AUTH)
          env:
            # redis-cli reads this name, so the probe and `kubectl exec` are logged in.
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: "countdownlatch-redis", key: "password"}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            # With -e an error reply fails, such as the one while the append-only file loads.
            exec: {command: [redis-cli, -e, ping]}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            exec: {command: [redis-cli, ping]}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            limits:
              memory: 320Mi
            requests:
              cpu: 25m
              memory: 64Mi
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: "1Gi"}
---
# RBAC cannot grant less than patching a whole pod, which would include its image.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: countdownlatch.countdownlatch.confine-operator
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
  matchConditions:
    - name: by-the-operator
      expression: >-
        request.userInfo.username ==
        'system:serviceaccount:countdownlatch:countdownlatch'
  variables:
    # Key by key, so that a field which a later Kubernetes adds is covered too.
    - name: changed
      expression: >-
        ['metadata', 'spec'].map(part,
          dyn(object)[part].filter(key, dyn(object)[part][?key] != dyn(oldObject)[part][?key]) +
          dyn(oldObject)[part].filter(key, !(key in dyn(object)[part])))
    - name: forbidden
      expression: >-
        variables.changed[0].filter(key, !(key in ['managedFields', 'generation', 'resourceVersion'])) +
        variables.changed[1].filter(key, key != 'schedulingGates')
  validations:
    - expression: size(variables.forbidden) == 0
      reason: Forbidden
      messageExpression: >-
        'the countdownlatch operator may only take its gates off a pod, and this changes ' +
        variables.forbidden.map(key, string(key)).join(', ') +
        '. If a mutating webhook did that, set the chart value admission.confineOperator to false'
    # The API server itself refuses to add a gate.
    - expression: >-
        oldObject.spec.?schedulingGates.orValue([]).all(gate,
          ('.' + gate.name).contains('.countdownlatch.io/') || gate in object.spec.?schedulingGates.orValue([]))
      reason: Forbidden
      message: the countdownlatch operator may only take its own gates off a pod
---
# A latch's status describes its parties, which the operator reads with its own rights.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: countdownlatch.countdownlatch.read-access
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [countdownlatch.io], apiVersions: ["*"], resources: [countdownlatches], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: spec-is-new
      expression: oldObject == null || object.spec != oldObject.spec
  variables:
    # A latch in another namespace decides for itself, with allowedNamespaces.
    - name: parties
      expression: >-
        dyn(object).spec.?waitFor.orValue([])
        .filter(party, has(party.kind) && party[?'namespace'].orValue(request.namespace) == request.namespace)
        .map(party, {
          'kind': string(party.kind),
          'group': has(party.apiVersion) ? string(party.apiVersion).find('^.*/').replace('/', '') :
            {"CountDownLatch":"countdownlatch.io","DaemonSet":"apps","Deployment":"apps","Job":"batch","Pod":"","Service":"","StatefulSet":"apps"}[party.kind],
          'verb': has(party.selector) ? 'list' : 'get'})
    - name: unknown
      expression: >-
        variables.parties.filter(party, !((party.group + '/' + party.kind) in ["batch/Job","apps/Deployment","apps/StatefulSet","apps/DaemonSet","/Pod","/Service","countdownlatch.io/CountDownLatch"]))
  validations:
    - expression: size(variables.unknown) == 0
      messageExpression: >-
        'the operator may not read this kind: add {group: "' + variables.unknown[0].group + '", kind: ' +
        variables.unknown[0].kind + ', resource: PLURAL} to rbac.extraKinds in the countdownlatch chart'
    - expression: >-
        !variables.parties.exists(party, party.group == 'batch' && party.kind == 'Job') ||
        authorizer.group('batch').resource('jobs').namespace(request.namespace).check(
        variables.parties.exists(party, party.group == 'batch' && party.kind == 'Job' && party.verb == 'list') ? 'list' : 'get').allowed()
      reason: Forbidden
      message: to wait for a Job you must be allowed to get jobs in this namespace, or to list them for a selector
    - expression: >-
        !variables.parties.exists(party, party.group == 'apps' && party.kind == 'Deployment') ||
        authorizer.group('apps').resource('deployments').namespace(request.namespace).check(
        variables.parties.exists(party, party.group == 'apps' && party.kind == 'Deployment' && party.verb == 'list') ? 'list' : 'get').allowed()
      reason: Forbidden
      message: to wait for a Deployment you must be allowed to get deployments in this namespace, or to list them for a selector
    - expression: >-
        !variables.parties.exists(party, party.group == 'apps' && party.kind == 'StatefulSet') ||
        authorizer.group('apps').resource('statefulsets').namespace(request.namespace).check(
        variables.parties.exists(party, party.group == 'apps' && party.kind == 'StatefulSet' && party.verb == 'list') ? 'list' : 'get').allowed()
      reason: Forbidden
      message: to wait for a StatefulSet you must be allowed to get statefulsets in this namespace, or to list them for a selector
    - expression: >-
        !variables.parties.exists(party, party.group == 'apps' && party.kind == 'DaemonSet') ||
        authorizer.group('apps').resource('daemonsets').namespace(request.namespace).check(
        variables.parties.exists(party, party.group == 'apps' && party.kind == 'DaemonSet' && party.verb == 'list') ? 'list' : 'get').allowed()
      reason: Forbidden
      message: to wait for a DaemonSet you must be allowed to get daemonsets in this namespace, or to list them for a selector
    - expression: >-
        !variables.parties.exists(party, party.group == '' && party.kind == 'Pod') ||
        authorizer.group('').resource('pods').namespace(request.namespace).check(
        variables.parties.exists(party, party.group == '' && party.kind == 'Pod' && party.verb == 'list') ? 'list' : 'get').allowed()
      reason: Forbidden
      message: to wait for a Pod you must be allowed to get pods in this namespace, or to list them for a selector
    - expression: >-
        !variables.parties.exists(party, party.group == '' && party.kind == 'Service') ||
        authorizer.group('').resource('services').namespace(request.namespace).check(
        variables.parties.exists(party, party.group == '' && party.kind == 'Service' && party.verb == 'list') ? 'list' : 'get').allowed()
      reason: Forbidden
      message: to wait for a Service you must be allowed to get services in this namespace, or to list them for a selector
    - expression: >-
        !variables.parties.exists(party, party.group == 'countdownlatch.io' && party.kind == 'CountDownLatch') ||
        authorizer.group('countdownlatch.io').resource('countdownlatches').namespace(request.namespace).check(
        variables.parties.exists(party, party.group == 'countdownlatch.io' && party.kind == 'CountDownLatch' && party.verb == 'list') ? 'list' : 'get').allowed()
      reason: Forbidden
      message: to wait for a CountDownLatch you must be allowed to get countdownlatches in this namespace, or to list them for a selector
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: countdownlatch.countdownlatch.wait-for
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, replicationcontrollers], operations: [CREATE, UPDATE]}
      - {apiGroups: [apps], apiVersions: [v1], resources: [deployments, replicasets, statefulsets, daemonsets], operations: [CREATE, UPDATE]}
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs, cronjobs], operations: [CREATE, UPDATE]}
  matchConditions:
    # Nothing further is evaluated for an object that does not add or change the annotation.
    - name: annotation-is-new
      expression: >-
        !(dyn(object).?spec.?jobTemplate.?spec.?template.?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('') in
          ['', oldObject == null ? '' : dyn(oldObject).?spec.?jobTemplate.?spec.?template.?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('')]) ||
        !(dyn(object).?spec.?jobTemplate.?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('') in
          ['', oldObject == null ? '' : dyn(oldObject).?spec.?jobTemplate.?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('')]) ||
        !(dyn(object).?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('') in
          ['', oldObject == null ? '' : dyn(oldObject).?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('')]) ||
        !(dyn(object).?spec.?template.?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('') in
          ['', oldObject == null ? '' : dyn(oldObject).?spec.?template.?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('')]) ||
        false
    # These copy the annotations of their owner, which has been judged already or is older than this policy.
    - name: not-a-copy
      expression: >-
        request.kind.kind == 'Pod' || !dyn(object).metadata.?ownerReferences.orValue([]).exists(owner,
          [request.kind.kind, string(owner.kind)] in [['ReplicaSet', 'Deployment'], ['Job', 'CronJob']])
  variables:
    - name: jobPodTemplateIsNew
      expression: >-
        !(dyn(object).?spec.?jobTemplate.?spec.?template.?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('') in
          ['', oldObject == null ? '' : dyn(oldObject).?spec.?jobTemplate.?spec.?template.?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('')])
    - name: jobTemplateIsNew
      expression: >-
        !(dyn(object).?spec.?jobTemplate.?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('') in
          ['', oldObject == null ? '' : dyn(oldObject).?spec.?jobTemplate.?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('')])
    - name: ownIsNew
      expression: >-
        !(dyn(object).?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('') in
          ['', oldObject == null ? '' : dyn(oldObject).?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('')])
    - name: templateIsNew
      expression: >-
        !(dyn(object).?spec.?template.?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('') in
          ['', oldObject == null ? '' : dyn(oldObject).?spec.?template.?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('')])
    - name: isPod
      expression: request.kind.kind == 'Pod'
    - name: path
      expression: >-
        variables.isPod ? '' : request.kind.kind == 'CronJob' ? 'spec.jobTemplate.spec.template.' : 'spec.template.'
    - name: pod
      expression: >-
        variables.isPod ? dyn(object) :
        request.kind.kind == 'CronJob' ? dyn(object).spec.jobTemplate.spec.template : dyn(object).spec.template
    - name: gates
      expression: >-
        !((variables.isPod && variables.ownIsNew) || variables.templateIsNew || variables.jobPodTemplateIsNew) ? [] :
        variables.pod.?metadata.?annotations[?'countdownlatch.io/wait-for'].orValue('').findAll('[^,[:space:]]+').map(item,
          !item.contains('/') ? 'countdownlatch.io/' + item :
          ('.' + item).contains('.countdownlatch.io/') ? item :
          item.replace('/', '.countdownlatch.io/', 1))
    - name: lacking
      expression: >-
        variables.gates.filter(gate, !variables.pod.spec.?schedulingGates.orValue([]).exists(had, had.name == gate))
  validations:
    - expression: variables.isPod || !(variables.ownIsNew || variables.jobTemplateIsNew)
      messageExpression: >-
        'the annotation countdownlatch.io/wait-for holds only pods: move it to ' + variables.path + 'metadata.annotations'
    - expression: >-
        variables.gates.all(gate, gate.matches(
        '^([a-z0-9]([a-z0-9-]*[a-z0-9])?[.])?countdownlatch[.]io/[a-z0-9]([a-z0-9.-]*[a-z0-9])?(_[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?)?$')
        && size(gate.split('/')[1]) <= 63)
      message: >-
        write the annotation countdownlatch.io/wait-for as a list of [NAMESPACE/]NAME[_ROUND], such as
        "backend, infra/database_v2", with names in lower case and at most 63 characters after the slash
    - expression: size(variables.lacking) == 0 || !variables.isPod || oldObject == null
      message: >-
        the annotation countdownlatch.io/wait-for cannot hold a pod that exists: put it on the pod template, or
        create the pod again with it
    - expression: >-
        size(variables.lacking) == 0
      messageExpression: >-
        'no MutatingAdmissionPolicy turned the annotation countdownlatch.io/wait-for into gates here: write ' +
        variables.path + 'spec.schedulingGates: [' + variables.lacking.map(gate, '{name: ' + gate + '}').join(', ') + ']'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: countdownlatch.countdownlatch.confine-operator
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: countdownlatch.countdownlatch.confine-operator
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: countdownlatch.countdownlatch.read-access
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: countdownlatch.countdownlatch.read-access
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: countdownlatch.countdownlatch.wait-for
  labels:
    app.kubernetes.io/name: countdownlatch
    app.kubernetes.io/instance: "countdownlatch"
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: countdownlatch.countdownlatch.wait-for
  validationActions: [Deny]
