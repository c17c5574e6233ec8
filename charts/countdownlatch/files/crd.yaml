# Copied from crds/ by `make manifests`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: countdownlatches.countdownlatch.io
spec:
  group: countdownlatch.io
  scope: Namespaced
  names:
    kind: CountDownLatch
    listKind: CountDownLatchList
    plural: countdownlatches
    singular: countdownlatch
    shortNames: [cdl, latch, latches]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Count, type: integer, jsonPath: .status.count, description: Arrivals still needed.}
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Held, type: integer, jsonPath: .status.heldPods, description: Pods being held.}
        - {name: Message, type: string, jsonPath: .status.message}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Round, type: string, jsonPath: .status.round, priority: 1}
      schema:
        openAPIV3Schema:
          description: >-
            A CountDownLatch holds pods until its parties have arrived. A pod waits for it by carrying the
            scheduling gate countdownlatch.io/NAME, or countdownlatch.io/NAME_ROUND if the latch has a round.
            Deleting a latch releases nothing.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: >-
                !has(self.spec) ||
                size(self.metadata.name) + (has(self.spec.round) ? 1 + size(self.spec.round) : 0) <= 63
              message: NAME_ROUND must fit in a gate's 63 characters, so shorten the name or the round
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: What the latch waits for, and for how long.
              type: object
              x-kubernetes-validations:
                - rule: has(self.initialCount) || has(self.waitFor)
                  message: write waitFor with the parties, or initialCount with the number of arrivals needed
                - rule: "!has(self.initialCount) || !has(self.waitFor) || self.initialCount <= size(self.waitFor)"
                  fieldPath: .initialCount
                  message: >-
                    initialCount is above the number of parties in waitFor, so lower it, or leave it out to
                    wait for all of them
                - rule: >-
                    (has(self.round) ? self.round : '') != (has(oldSelf.round) ? oldSelf.round : '') ||
                    (has(self.waitFor) ? has(oldSelf.waitFor) && self.waitFor == oldSelf.waitFor : !has(oldSelf.waitFor)) &&
                    (has(self.initialCount) ? self.initialCount : has(self.waitFor) ? size(self.waitFor) : -1) ==
                    (has(oldSelf.initialCount) ? oldSelf.initialCount : has(oldSelf.waitFor) ? size(oldSelf.waitFor) : -1)
                  message: >-
                    initialCount and waitFor cannot change within a round, so also set spec.round to a new
                    value and name it in the pods' gate (countdownlatch.io/NAME_ROUND)
              properties:
                initialCount:
                  description: >-
                    How many different parties must arrive. It defaults to the length of waitFor, and a
                    lower number means any that many of them. It cannot change within a round.
                  type: integer
                  minimum: 0
                  maximum: 100000
                waitFor:
                  description: >-
                    The parties. With this list only they count; without it any name may arrive. Objects
                    are looked up in the latch's namespace and need not exist yet. An arrival is
                    remembered, so deleting the object changes nothing. It cannot change within a round.
                  type: array
                  minItems: 1
                  maxItems: 256
                  x-kubernetes-list-type: atomic
                  x-kubernetes-validations:
                    # The first clause spares status writes the comparison of every pair.
                    - rule: >-
                        (oldSelf.hasValue() && oldSelf.value() == self) ||
                        [self.map(p, [dyn(p.?signal), dyn(p.?kind), dyn(p.?name), dyn(p.?selector),
                        dyn(p.?__namespace__), dyn(p.?round)])].all(keys,
                        keys.all(key, keys.indexOf(key) == keys.lastIndexOf(key)))
                      optionalOldSelf: true
                      message: a party is listed twice, so remove one of the two entries
                  items:
                    type: object
                    x-kubernetes-validations:
                      - rule: has(self.signal) != has(self.kind)
                        message: "write either {signal: NAME} or {kind: KIND, name: NAME}"
                      - rule: >-
                          !has(self.signal) || !(has(self.name) || has(self.selector) || has(self.count) ||
                          has(self.apiVersion) || has(self.condition) || has(self.minReady) ||
                          has(self.__namespace__) || has(self.round))
                        message: "a signal takes no other field, so write {signal: NAME}"
                      - rule: "!has(self.kind) || has(self.name) != has(self.selector)"
                        message: write either name, or selector with count, but not both
                      - rule: "!has(self.kind) || has(self.selector) == has(self.count)"
                        message: write selector and count together, to say how many matching objects are needed
                      - rule: >-
                          !has(self.kind) || (has(self.apiVersion) && has(self.condition)) ||
                          self.kind in ['Job', 'Deployment', 'StatefulSet', 'DaemonSet', 'Pod', 'Service',
                          'CountDownLatch']
                        fieldPath: .kind
                        message: >-
                          write Job, Deployment, StatefulSet, DaemonSet, Pod, Service or CountDownLatch, with
                          that spelling and case, or add apiVersion and condition for another kind
                      - rule: >-
                          !has(self.kind) || !has(self.apiVersion) || has(self.condition) ||
                          self.apiVersion == (self.kind == 'Job' ? 'batch/v1' :
                          self.kind in ['Pod', 'Service'] ? 'v1' :
                          self.kind == 'CountDownLatch' ? 'countdownlatch.io/v1alpha1' : 'apps/v1')
                        fieldPath: .apiVersion
                        message: leave apiVersion out for a built-in kind, or add the condition to wait for
                      - rule: >-
                          !has(self.kind) || !(self.kind in ['Secret', 'ConfigMap']) ||
                          self.?apiVersion.orValue('v1') != 'v1'
                        fieldPath: .kind
                        message: a Secret or ConfigMap has no conditions, so wait for whatever creates it
                      - rule: >-
                          !has(self.minReady) || (!has(self.condition) &&
                          self.?kind.orValue('') in ['Deployment', 'StatefulSet', 'DaemonSet', 'Service'])
                        fieldPath: .minReady
                        message: write minReady only for a Deployment, StatefulSet, DaemonSet or Service, with no condition
                      - rule: >-
                          !(has(self.__namespace__) || has(self.round)) ||
                          (self.?kind.orValue('') == 'CountDownLatch' && has(self.name) && !has(self.condition))
                        message: >-
                          write namespace and round only with {kind: CountDownLatch, name: NAME}; to wait for
                          an object in another namespace, wait for a latch there
                    properties:
                      signal:
                        description: >-
                          Arrives when someone counts down under this name, for example with the annotation
                          arrived.countdownlatch.io/NAME on the latch.
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$
                      kind:
                        description: >-
                          A Job arrives when it is Complete. A Deployment, StatefulSet or DaemonSet arrives
                          when it is rolled out with a pod available, a Pod when it is Ready or has
                          Succeeded, a Service when it has a ready endpoint, and a CountDownLatch when it is
                          released. Any other kind needs apiVersion and condition.
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z][A-Za-z0-9]*$
                      apiVersion:
                        description: The kind's API version, such as cert-manager.io/v1. Built-in kinds need none.
                        type: string
                        maxLength: 253
                        pattern: ^([a-z0-9]([a-z0-9.-]*[a-z0-9])?/)?[a-z][a-z0-9]*$
                      name:
                        description: >-
                          The object's name. In a latch with a round, a Job counts only if its name ends in
                          -ROUND or its annotation countdownlatch.io/round names the round.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9.:-]*[a-z0-9])?$
                      selector:
                        description: In place of name, the labels of the objects. The entry is one party.
                        type: object
                        x-kubernetes-validations:
                          - rule: >-
                              (has(self.matchLabels) && size(self.matchLabels) > 0) ||
                              (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                            message: "write at least one label, as in {matchLabels: {app: worker}}"
                        properties:
                          matchLabels:
                            description: Labels that an object must have.
                            type: object
                            maxProperties: 16
                            x-kubernetes-validations:
                              - rule: self.all(key, key.matches('^([a-z0-9.-]+/)?[A-Za-z0-9_.-]+$'))
                                message: >-
                                  write each label as KEY: VALUE, with a key such as app or
                                  app.kubernetes.io/name; for anything else use matchExpressions
                            additionalProperties:
                              type: string
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?)?$
                          matchExpressions:
                            description: Further requirements, as in a Deployment's selector.
                            type: array
                            maxItems: 8
                            items:
                              type: object
                              required: [key, operator]
                              x-kubernetes-validations:
                                - rule: >-
                                    (self.operator in ['In', 'NotIn']) ==
                                    (has(self.values) && size(self.values) > 0)
                                  message: write values for In and NotIn, and none for Exists and DoesNotExist
                              properties:
                                key:
                                  type: string
                                  maxLength: 317
                                  pattern: ^([a-z0-9.-]+/)?[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$
                                operator:
                                  type: string
                                  enum: [In, NotIn, Exists, DoesNotExist]
                                values:
                                  type: array
                                  maxItems: 16
                                  items:
                                    type: string
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?)?$
                      count:
                        description: With selector, how many matching objects must meet the rule at once.
                        type: integer
                        minimum: 1
                        maximum: 100000
                      minReady:
                        description: >-
                          Arrive as soon as this many pods of the current generation are available (for a
                          Service, this many endpoints are ready), without waiting for the rest.
                        type: integer
                        minimum: 1
                        maximum: 100000
                      condition:
                        description: Arrive when this condition is True at the object's current generation.
                        type: string
                        maxLength: 316
                        pattern: ^[A-Za-z0-9]([A-Za-z0-9_./-]*[A-Za-z0-9])?$
                      namespace:
                        description: For a CountDownLatch elsewhere, which must list this one's namespace in allowedNamespaces.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                      round:
                        description: For a CountDownLatch, the round to wait for. The default is its current round.
                        type: string
                        maxLength: 61
                        pattern: ^[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?$
                round:
                  description: >-
                    Names this use of the latch, such as a release's version, in letters, digits, '.' and
                    '-'. A new value closes the latch again for the pods that name it. Going back to a
                    released round releases at once; leaving an unreleased one abandons it.
                  type: string
                  maxLength: 61
                  pattern: ^[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?$
                  x-kubernetes-validations:
                    - rule: self.lowerAscii() != 'true'
                      message: "'true' stands for no round in annotations, so write another name"
                latchTimeoutMs:
                  description: Milliseconds from the start of the round until onTimeout applies, or 0 for never.
                  type: integer
                  format: int64
                  default: 300000
                  minimum: 0
                  maximum: 315360000000
                onTimeout:
                  description: >-
                    Hold warns, keeps holding and keeps counting. Release lets the pods go although parties
                    are missing, and records why.
                  type: string
                  default: Hold
                  enum: [Hold, Release]
                useKeyspaceNotifications:
                  description: >-
                    True follows count-downs made straight to Redis by Pub/Sub, which needs no server
                    setting. False polls, for a Redis that forbids Pub/Sub.
                  type: boolean
                  default: true
                allowedNamespaces:
                  description: >-
                    Other namespaces whose pods and latches may wait for this latch, or "*" for all. The
                    rest cannot tell that it exists.
                  type: array
                  maxItems: 256
                  x-kubernetes-list-type: atomic
                  items:
                    type: string
                    maxLength: 63
                    pattern: ^(\*|[a-z0-9]([a-z0-9-]*[a-z0-9])?)$
            status:
              description: The durable record of the latch. Back it up with the resource.
              type: object
              default: {observedGeneration: -1}
              # The operator writes it whole. Tracking an owner for each field would slow every write.
              x-kubernetes-map-type: atomic
              properties:
                observedGeneration:
                  description: The generation that this status describes, or -1 before the operator has seen any.
                  type: integer
                  format: int64
                  default: -1
                round:
                  description: The round that phase, arrived and the conditions speak of.
                  type: string
                incarnation:
                  description: Identifies this run of the round on Redis. Arrivals never cross incarnations.
                  type: string
                startedAt:
                  description: When the round began. The timeout counts from here.
                  type: string
                  format: date-time
                phase:
                  description: Pending (not yet on a quorum), Waiting, TimedOut (still counting) or Released.
                  type: string
                  enum: [Pending, Waiting, TimedOut, Released]
                message:
                  description: The one sentence that matters now.
                  type: string
                count:
                  description: Arrivals still needed, as the median of the Redis nodes. Without a quorum, the last known.
                  type: integer
                nodes:
                  description: Each Redis node's count or trouble, while the round is unreleased.
                  type: array
                  items:
                    type: object
                    required: [address]
                    properties:
                      address: {type: string}
                      count: {type: integer}
                      error: {type: string}
                arrived:
                  description: The parties that have arrived, at most 256.
                  type: array
                  items: {type: string}
                missing:
                  description: The parties in waitFor that have not arrived, each with its reason and progress.
                  type: array
                  items:
                    type: object
                    required: [name, reason, message]
                    properties:
                      name: {type: string}
                      reason: {type: string}
                      message: {type: string}
                ignored:
                  description: Annotations on the latch that have no effect, and why. At most 20.
                  type: array
                  items:
                    type: object
                    required: [annotation, message]
                    properties:
                      annotation: {type: string}
                      message: {type: string}
                held:
                  description: The workloads whose pods are held, at most 50, with the round that they name.
                  type: array
                  items:
                    type: object
                    required: [kind, name, pods]
                    properties:
                      kind: {type: string}
                      name: {type: string}
                      namespace: {type: string}
                      round: {type: string}
                      pods: {type: integer}
                heldPods:
                  description: The number of pods being held.
                  type: integer
                releasedRounds:
                  description: The last 100 rounds that were released, oldest first, and "" for the unnamed round.
                  type: array
                  items: {type: string}
                conditions:
                  description: >-
                    Ready means set up on a quorum, or released; it does not mean released. Released says
                    that the pods may go. Stalled says that a person is needed.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
