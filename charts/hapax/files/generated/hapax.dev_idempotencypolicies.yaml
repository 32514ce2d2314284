---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    gateway.networking.k8s.io/policy: Direct
  name: idempotencypolicies.hapax.dev
spec:
  group: hapax.dev
  names:
    categories:
    - hapax
    kind: IdempotencyPolicy
    listKind: IdempotencyPolicyList
    plural: idempotencypolicies
    shortNames:
    - idem
    singular: idempotencypolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.targetRefs[*].name
      name: Target
      type: string
    - jsonPath: .status.mode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: IdempotencyPolicy makes a retried request run at most once, and
          gives the retry the first answer.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says which requests are protected, and how.
            properties:
              execution:
                description: |-
                  Execution is Detached (the run outlives a caller who leaves), Inline (it ends with the caller's connection) or
                  Auto (Detached where the data plane and the request allow it). Default: Auto.
                enum:
                - Auto
                - Detached
                - Inline
                type: string
              failOn:
                description: 'FailOn lists the answers that make a record FAILED.
                  Default: ["5xx"]. An empty list means none.'
                items:
                  description: StatusPattern is an HTTP status, such as "429", or
                    a class, such as "5xx".
                  maxLength: 3
                  pattern: ^[2-5]([0-9]{2}|xx)$
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
              hashing:
                description: 'Hashing says what makes two requests with one key the
                  same request. Default: method, path, query and body.'
                properties:
                  body:
                    default: Auto
                    description: |-
                      Body is Auto (JSON, forms and multipart by their meaning, anything else by its bytes), Raw (always by its bytes)
                      or None (left out).
                    enum:
                    - Auto
                    - Raw
                    - None
                    type: string
                  exclude:
                    description: Exclude lists the JSONPaths to leave out, such as
                      a client's timestamp.
                    items:
                      maxLength: 256
                      pattern: ^\$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  headers:
                    description: 'Headers lists the request headers to hash, in any
                      letter case. Default: none.'
                    items:
                      maxLength: 256
                      pattern: ^[-A-Za-z0-9_.]+$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  ignoreQuery:
                    description: 'IgnoreQuery lists the query parameters to leave
                      out. Default: none.'
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  include:
                    description: |-
                      Include lists the JSONPaths (RFC 9535) to hash. If one of them finds nothing, the whole body is hashed.
                      Default: the whole body.
                    items:
                      maxLength: 256
                      pattern: ^\$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                type: object
                x-kubernetes-validations:
                - message: 'include and exclude need body: Auto'
                  rule: self.body == 'Auto' || ((!has(self.include) || size(self.include)
                    == 0) && (!has(self.exclude) || size(self.exclude) == 0))
              key:
                description: 'Key says where the idempotency key is. Default: the
                  header Idempotency-Key.'
                properties:
                  from:
                    default: Header
                    description: From is Header (for gRPC, metadata), JSON (the body)
                      or Form (a url-encoded or multipart field).
                    enum:
                    - Header
                    - JSON
                    - Form
                    type: string
                  name:
                    description: 'Name is the header, the JSONPath or the form field.
                      Default for a header: Idempotency-Key.'
                    maxLength: 256
                    minLength: 1
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .name
                  message: add the JSONPath or the form field that holds the key
                  reason: FieldValueRequired
                  rule: has(self.name) || self.from == 'Header'
                - fieldPath: .name
                  message: a JSONPath starts with $, as in $.idempotencyKey
                  rule: '!has(self.name) || self.from != ''JSON'' || self.name.startsWith(''$'')'
                - fieldPath: .name
                  message: 'not a header name: use letters, digits and hyphens, or
                    set from: JSON or Form'
                  rule: '!has(self.name) || self.from != ''Header'' || self.name.matches(''^[-A-Za-z0-9_.]+$'')'
              keyspace:
                description: |-
                  Keyspace names the set of records, within the namespace. Default: the policy's name.
                  Set it to keep the records across a rename. Changing it forgets every live key.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              maxRequestSize:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  MaxRequestSize is the largest request body, in bytes or with a unit, at most 8Mi. A larger one gets 413.
                  Default: 1Mi.
                maxLength: 16
                pattern: ^[0-9]{1,10}(\.[0-9]{1,3})?(Ki|Mi|Gi|k|M|G)?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be from 1 byte to 8Mi
                  rule: 'type(self) == int ? (self >= 1 && self <= 8388608) : (!quantity(self).isLessThan(quantity(''1''))
                    && !quantity(self).isGreaterThan(quantity(''8Mi'')))'
              maxResponseSize:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  MaxResponseSize is the largest answer body to store, in bytes or with a unit, at most 8Mi. The first caller still
                  gets a larger one, and a retry gets 410. Default: 1Mi.
                maxLength: 16
                pattern: ^[0-9]{1,10}(\.[0-9]{1,3})?(Ki|Mi|Gi|k|M|G)?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be from 1 byte to 8Mi
                  rule: 'type(self) == int ? (self >= 1 && self <= 8388608) : (!quantity(self).isLessThan(quantity(''1''))
                    && !quantity(self).isGreaterThan(quantity(''8Mi'')))'
              mode:
                description: |-
                  Mode is Enforce, or Observe, which changes no request or response and counts what Enforce would have done.
                  Default: Enforce.
                enum:
                - Enforce
                - Observe
                type: string
              onFailed:
                description: |-
                  OnFailed is what a retry gets after an answer in failOn: Replay of that answer, or Retry, a new run.
                  Default: Replay.
                enum:
                - Replay
                - Retry
                type: string
              onMissingKey:
                description: 'OnMissingKey is Reject (400), or Allow, which lets a
                  request without a key pass unprotected. Default: Reject.'
                enum:
                - Reject
                - Allow
                type: string
              onUnavailable:
                description: |-
                  OnUnavailable applies when Redis or the proxy is down: Reject (503), or Allow, which lets requests pass
                  unprotected. Default: Reject.
                enum:
                - Reject
                - Allow
                type: string
              onUnknown:
                description: |-
                  OnUnknown is what a retry gets when nobody knows whether the first run took effect: Block (500), or Retry, a new
                  run once the first one's timeout is over. Retry can run a request twice. Default: Block.
                enum:
                - Block
                - Retry
                type: string
              releaseOn:
                description: |-
                  ReleaseOn lists the answers which mean that nothing happened, so that the key may run again. It beats failOn.
                  Default: ["401", "403", "429"]. An empty list means none.
                items:
                  description: StatusPattern is an HTTP status, such as "429", or
                    a class, such as "5xx".
                  maxLength: 3
                  pattern: ^[2-5]([0-9]{2}|xx)$
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
              routes:
                description: Routes select the requests to protect. The first match
                  wins, and other requests pass untouched.
                items:
                  description: Route selects requests. A setting given here replaces
                    the policy's setting whole.
                  properties:
                    execution:
                      description: |-
                        Execution is Detached (the run outlives a caller who leaves), Inline (it ends with the caller's connection) or
                        Auto (Detached where the data plane and the request allow it). Default: Auto.
                      enum:
                      - Auto
                      - Detached
                      - Inline
                      type: string
                    failOn:
                      description: 'FailOn lists the answers that make a record FAILED.
                        Default: ["5xx"]. An empty list means none.'
                      items:
                        description: StatusPattern is an HTTP status, such as "429",
                          or a class, such as "5xx".
                        maxLength: 3
                        pattern: ^[2-5]([0-9]{2}|xx)$
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: set
                    grpc:
                      description: GRPC selects unary gRPC calls, instead of methods
                        and path.
                      properties:
                        method:
                          description: 'Method is the name of one method, such as
                            Create. Default: every method of the service.'
                          maxLength: 128
                          pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                          type: string
                        service:
                          description: Service is the full name of the service, such
                            as pay.Payments.
                          maxLength: 256
                          pattern: ^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*$
                          type: string
                      required:
                      - service
                      type: object
                    hashing:
                      description: 'Hashing says what makes two requests with one
                        key the same request. Default: method, path, query and body.'
                      properties:
                        body:
                          default: Auto
                          description: |-
                            Body is Auto (JSON, forms and multipart by their meaning, anything else by its bytes), Raw (always by its bytes)
                            or None (left out).
                          enum:
                          - Auto
                          - Raw
                          - None
                          type: string
                        exclude:
                          description: Exclude lists the JSONPaths to leave out, such
                            as a client's timestamp.
                          items:
                            maxLength: 256
                            pattern: ^\$
                            type: string
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: set
                        headers:
                          description: 'Headers lists the request headers to hash,
                            in any letter case. Default: none.'
                          items:
                            maxLength: 256
                            pattern: ^[-A-Za-z0-9_.]+$
                            type: string
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: set
                        ignoreQuery:
                          description: 'IgnoreQuery lists the query parameters to
                            leave out. Default: none.'
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: set
                        include:
                          description: |-
                            Include lists the JSONPaths (RFC 9535) to hash. If one of them finds nothing, the whole body is hashed.
                            Default: the whole body.
                          items:
                            maxLength: 256
                            pattern: ^\$
                            type: string
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: set
                      type: object
                      x-kubernetes-validations:
                      - message: 'include and exclude need body: Auto'
                        rule: self.body == 'Auto' || ((!has(self.include) || size(self.include)
                          == 0) && (!has(self.exclude) || size(self.exclude) == 0))
                    hostnames:
                      description: |-
                        Hostnames select by the Host header, without its port. "*.example.com" stands for every name below example.com.
                        Default: every host.
                      items:
                        maxLength: 253
                        pattern: ^(\*\.)?[A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?$
                        type: string
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: set
                    key:
                      description: 'Key says where the idempotency key is. Default:
                        the header Idempotency-Key.'
                      properties:
                        from:
                          default: Header
                          description: From is Header (for gRPC, metadata), JSON (the
                            body) or Form (a url-encoded or multipart field).
                          enum:
                          - Header
                          - JSON
                          - Form
                          type: string
                        name:
                          description: 'Name is the header, the JSONPath or the form
                            field. Default for a header: Idempotency-Key.'
                          maxLength: 256
                          minLength: 1
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .name
                        message: add the JSONPath or the form field that holds the
                          key
                        reason: FieldValueRequired
                        rule: has(self.name) || self.from == 'Header'
                      - fieldPath: .name
                        message: a JSONPath starts with $, as in $.idempotencyKey
                        rule: '!has(self.name) || self.from != ''JSON'' || self.name.startsWith(''$'')'
                      - fieldPath: .name
                        message: 'not a header name: use letters, digits and hyphens,
                          or set from: JSON or Form'
                        rule: '!has(self.name) || self.from != ''Header'' || self.name.matches(''^[-A-Za-z0-9_.]+$'')'
                    maxRequestSize:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        MaxRequestSize is the largest request body, in bytes or with a unit, at most 8Mi. A larger one gets 413.
                        Default: 1Mi.
                      maxLength: 16
                      pattern: ^[0-9]{1,10}(\.[0-9]{1,3})?(Ki|Mi|Gi|k|M|G)?$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be from 1 byte to 8Mi
                        rule: 'type(self) == int ? (self >= 1 && self <= 8388608)
                          : (!quantity(self).isLessThan(quantity(''1'')) && !quantity(self).isGreaterThan(quantity(''8Mi'')))'
                    maxResponseSize:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        MaxResponseSize is the largest answer body to store, in bytes or with a unit, at most 8Mi. The first caller still
                        gets a larger one, and a retry gets 410. Default: 1Mi.
                      maxLength: 16
                      pattern: ^[0-9]{1,10}(\.[0-9]{1,3})?(Ki|Mi|Gi|k|M|G)?$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be from 1 byte to 8Mi
                        rule: 'type(self) == int ? (self >= 1 && self <= 8388608)
                          : (!quantity(self).isLessThan(quantity(''1'')) && !quantity(self).isGreaterThan(quantity(''8Mi'')))'
                    methods:
                      description: 'Methods are the HTTP methods to protect. Default:
                        POST and PATCH.'
                      items:
                        description: Method is an HTTP method.
                        enum:
                        - POST
                        - PUT
                        - PATCH
                        - DELETE
                        - GET
                        type: string
                      maxItems: 5
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    mode:
                      description: |-
                        Mode is Enforce, or Observe, which changes no request or response and counts what Enforce would have done.
                        Default: Enforce.
                      enum:
                      - Enforce
                      - Observe
                      type: string
                    name:
                      description: Name is the operation's name in records, metrics
                        and logs. It is unique within the policy.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    onFailed:
                      description: |-
                        OnFailed is what a retry gets after an answer in failOn: Replay of that answer, or Retry, a new run.
                        Default: Replay.
                      enum:
                      - Replay
                      - Retry
                      type: string
                    onMissingKey:
                      description: 'OnMissingKey is Reject (400), or Allow, which
                        lets a request without a key pass unprotected. Default: Reject.'
                      enum:
                      - Reject
                      - Allow
                      type: string
                    onUnavailable:
                      description: |-
                        OnUnavailable applies when Redis or the proxy is down: Reject (503), or Allow, which lets requests pass
                        unprotected. Default: Reject.
                      enum:
                      - Reject
                      - Allow
                      type: string
                    onUnknown:
                      description: |-
                        OnUnknown is what a retry gets when nobody knows whether the first run took effect: Block (500), or Retry, a new
                        run once the first one's timeout is over. Retry can run a request twice. Default: Block.
                      enum:
                      - Block
                      - Retry
                      type: string
                    path:
                      description: |-
                        Path selects by path, in any spelling: letter case, percent-encoding, dot segments, doubled or trailing slashes
                        and ;parameters make no difference. Default: every path.
                      properties:
                        type:
                          default: PathPrefix
                          description: |-
                            Type is Exact, PathPrefix (whole segments: /pay covers /pay/1 but not /payments) or Template (each {parameter}
                            stands for one segment).
                          enum:
                          - Exact
                          - PathPrefix
                          - Template
                          type: string
                        value:
                          description: Value is the path. It starts with a slash and
                            has no query. Percent-encode what is not ASCII.
                          maxLength: 256
                          pattern: ^/([-A-Za-z0-9/._~!$&'()*+,=:@{}]|%[0-9A-Fa-f]{2})*$
                          type: string
                      required:
                      - value
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .value
                        message: 'only a Template has {parameters}: set type: Template'
                        rule: self.type == 'Template' || !(self.value.contains('{')
                          || self.value.contains('}'))
                      - fieldPath: .value
                        message: a parameter must be a whole segment, as in /wallets/{id}/deposits
                        rule: self.type != 'Template' || self.value.matches('^(/([^/{}]*|[{][-A-Za-z0-9_]+[}]))+$')
                      - fieldPath: .value
                        message: '* is not a wildcard here: use type PathPrefix, or
                          a Template such as /wallets/{id}'
                        rule: '!self.value.contains(''*'')'
                      - fieldPath: .value
                        message: 'a parameter is written {id}, with type: Template;
                          a real colon there is written %3A'
                        rule: '!self.value.contains(''/:'')'
                    releaseOn:
                      description: |-
                        ReleaseOn lists the answers which mean that nothing happened, so that the key may run again. It beats failOn.
                        Default: ["401", "403", "429"]. An empty list means none.
                      items:
                        description: StatusPattern is an HTTP status, such as "429",
                          or a class, such as "5xx".
                        maxLength: 3
                        pattern: ^[2-5]([0-9]{2}|xx)$
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: set
                    timeout:
                      description: 'Timeout is the longest that a request may run,
                        from 100ms to 10m. Past it the outcome is unknown. Default:
                        60s.'
                      maxLength: 28
                      pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                      type: string
                      x-kubernetes-validations:
                      - message: must be from 100ms to 10m
                        rule: duration(self) >= duration('100ms') && duration(self)
                          <= duration('10m')
                    ttl:
                      description: 'TTL is how long a key is remembered after its
                        run ends, from 1s to 8760h. Default: 24h.'
                      maxLength: 28
                      pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                      type: string
                      x-kubernetes-validations:
                      - message: must be from 1s to 8760h
                        rule: duration(self) >= duration('1s') && duration(self) <=
                          duration('8760h')
                    waitForResult:
                      description: 'WaitForResult is how long a duplicate waits for
                        the first answer before it gets 409, at most 1m. Default:
                        0s.'
                      maxLength: 28
                      pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                      type: string
                      x-kubernetes-validations:
                      - message: must be at most 1m
                        rule: duration(self) <= duration('1m')
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .grpc
                    message: 'grpc stands instead of methods and path: remove those,
                      or remove grpc'
                    rule: '!has(self.grpc) || !(has(self.methods) || has(self.path))'
                maxItems: 1000
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              scope:
                description: |-
                  Scope says whose key it is. Callers whose values differ never see each other's answers, and a request that lacks
                  a value is refused. Changing it forgets every live key, so keyspace must change in the same edit.
                items:
                  description: ScopeSource is one part of a caller's identity.
                  properties:
                    from:
                      description: |-
                        From is JWTClaim (of a token that Envoy verified), Header, Cookie, PeerIdentity (the URI in the caller's mTLS
                        certificate) or Shared (all callers share one set of keys).
                      enum:
                      - JWTClaim
                      - Header
                      - Cookie
                      - PeerIdentity
                      - Shared
                      type: string
                    name:
                      description: Name is the claim, header or cookie.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - from
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .name
                    message: add the name of the claim, header or cookie
                    reason: FieldValueRequired
                    rule: has(self.name) || self.from in ['PeerIdentity', 'Shared']
                  - fieldPath: .name
                    message: 'PeerIdentity and Shared take no name: remove it'
                    reason: FieldValueForbidden
                    rule: '!has(self.name) || !(self.from in [''PeerIdentity'', ''Shared''])'
                  - fieldPath: .name
                    message: 'not a header or cookie name: use letters, digits and
                      hyphens, with no space or colon'
                    rule: '!has(self.name) || !(self.from in [''Header'', ''Cookie''])
                      || self.name.matches(''^[-A-Za-z0-9!#$%&*+.^_|~]+$'')'
                maxItems: 8
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: 'Shared must stand alone: remove it, or remove the other
                    entries'
                  rule: size(self) == 1 || self.all(s, s.from != 'Shared')
              targetRefs:
                description: |-
                  TargetRefs are the Services (Istio sidecars), or else the HTTPRoutes and GRPCRoutes (Envoy Gateway), to protect.
                  They are in the policy's namespace. Outside a cluster they are ignored and may be left out.
                items:
                  description: TargetRef names an object in the policy's namespace,
                    as Gateway API policies do.
                  properties:
                    group:
                      description: Group is the target's API group. It follows from
                        the kind, and may be left out.
                      maxLength: 253
                      type: string
                    kind:
                      description: Kind is Service, HTTPRoute or GRPCRoute.
                      enum:
                      - Service
                      - HTTPRoute
                      - GRPCRoute
                      type: string
                    name:
                      description: Name is the target's name.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    sectionName:
                      description: 'SectionName is the name of one port of a Service,
                        or of one rule of a route. Default: all of them.'
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .group
                    message: 'the group does not fit the kind: leave it out'
                    rule: '!has(self.group) || (self.kind == ''Service'' ? size(self.group)
                      == 0 : self.group == ''gateway.networking.k8s.io'')'
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: 'Services and routes cannot be mixed: write one policy
                    for each'
                  rule: self.all(t, t.kind == 'Service') || self.all(t, t.kind !=
                    'Service')
              timeout:
                description: 'Timeout is the longest that a request may run, from
                  100ms to 10m. Past it the outcome is unknown. Default: 60s.'
                maxLength: 28
                pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                type: string
                x-kubernetes-validations:
                - message: must be from 100ms to 10m
                  rule: duration(self) >= duration('100ms') && duration(self) <= duration('10m')
              ttl:
                description: 'TTL is how long a key is remembered after its run ends,
                  from 1s to 8760h. Default: 24h.'
                maxLength: 28
                pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                type: string
                x-kubernetes-validations:
                - message: must be from 1s to 8760h
                  rule: duration(self) >= duration('1s') && duration(self) <= duration('8760h')
              waitForResult:
                description: 'WaitForResult is how long a duplicate waits for the
                  first answer before it gets 409, at most 1m. Default: 0s.'
                maxLength: 28
                pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                type: string
                x-kubernetes-validations:
                - message: must be at most 1m
                  rule: duration(self) <= duration('1m')
            required:
            - routes
            - scope
            - targetRefs
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status says whether the policy is in force.
            properties:
              ancestors:
                description: Ancestors hold the conditions of each target, as Gateway
                  API policies report them.
                items:
                  description: AncestorStatus says whether the policy is in force
                    on one target.
                  properties:
                    ancestorRef:
                      description: AncestorRef is the target. While an edit is rejected,
                        it is a target of the generation that stays in force.
                      properties:
                        group:
                          description: Group is the target's API group. It follows
                            from the kind, and may be left out.
                          maxLength: 253
                          type: string
                        kind:
                          description: Kind is Service, HTTPRoute or GRPCRoute.
                          enum:
                          - Service
                          - HTTPRoute
                          - GRPCRoute
                          type: string
                        name:
                          description: Name is the target's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        sectionName:
                          description: 'SectionName is the name of one port of a Service,
                            or of one rule of a route. Default: all of them.'
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .group
                        message: 'the group does not fit the kind: leave it out'
                        rule: '!has(self.group) || (self.kind == ''Service'' ? size(self.group)
                          == 0 : self.group == ''gateway.networking.k8s.io'')'
                    conditions:
                      description: Conditions are Accepted and Ready.
                      items:
                        description: Condition contains details for one aspect of
                          the current state of this API Resource.
                        properties:
                          lastTransitionTime:
                            description: |-
                              lastTransitionTime is the last time the condition transitioned from one status to another.
                              This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                            format: date-time
                            type: string
                          message:
                            description: |-
                              message is a human readable message indicating details about the transition.
                              This may be an empty string.
                            maxLength: 32768
                            type: string
                          observedGeneration:
                            description: |-
                              observedGeneration represents the .metadata.generation that the condition was set based upon.
                              For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                              with respect to the current state of the instance.
                            format: int64
                            minimum: 0
                            type: integer
                          reason:
                            description: |-
                              reason contains a programmatic identifier indicating the reason for the condition's last transition.
                              Producers of specific condition types may define expected values and meanings for this field,
                              and whether the values are considered a guaranteed API.
                              The value should be a CamelCase string.
                              This field may not be empty.
                            maxLength: 1024
                            minLength: 1
                            pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                            type: string
                          status:
                            description: status of the condition, one of True, False,
                              Unknown.
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                            type: string
                          type:
                            description: type of condition in CamelCase or in foo.example.com/CamelCase.
                            maxLength: 316
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                            type: string
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                        type: object
                      maxItems: 8
                      type: array
                      x-kubernetes-list-map-keys:
                      - type
                      x-kubernetes-list-type: map
                    controllerName:
                      description: ControllerName is hapax.dev/operator.
                      maxLength: 253
                      type: string
                  required:
                  - ancestorRef
                  - controllerName
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: |-
                  Conditions are Accepted (nothing in the spec was refused), Ready (this generation is in force on every target),
                  Stalled (a person must act) and, while there is something to warn of, Warning.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              enforcedGeneration:
                description: EnforcedGeneration is the generation that traffic gets.
                  It stays behind when an edit is rejected.
                format: int64
                type: integer
              mode:
                description: 'Mode is the mode of the routes in force: Enforce, Observe
                  or Mixed.'
                maxLength: 16
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that the conditions
                  describe, or -1 until the operator has seen the policy.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - fieldPath: .spec.scope
          message: 'changing scope forgets every live key: to confirm that, set spec.keyspace
            to a new name in the same edit'
          rule: 'self.spec.scope == oldSelf.spec.scope || (has(self.spec.keyspace)
            ? self.spec.keyspace : self.metadata.name) != (has(oldSelf.spec.keyspace)
            ? oldSelf.spec.keyspace : self.metadata.name)'
    served: true
    storage: true
    subresources:
      status: {}
