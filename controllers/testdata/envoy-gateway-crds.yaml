# Stand-ins for Envoy Gateway's CRDs. They keep any field, and have the one rule of the real schema that shapes what
# Hapax renders.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: envoyextensionpolicies.gateway.envoyproxy.io}
spec:
  group: gateway.envoyproxy.io
  scope: Namespaced
  names: {kind: EnvoyExtensionPolicy, plural: envoyextensionpolicies}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              extProc:
                type: array
                maxItems: 16
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    failOpen: {type: boolean, default: false}
                    processingMode:
                      type: object
                      properties:
                        request: &phase
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties: {body: {type: string, enum: [Streamed, FullDuplexStreamed]}}
                        response: *phase
                  x-kubernetes-validations:
                  - rule: "!self.failOpen || self.processingMode.request.body == 'Streamed' && self.processingMode.response.body == 'Streamed'"
                    message: a full-duplex processor cannot fail open
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: envoyproxies.gateway.envoyproxy.io}
spec:
  group: gateway.envoyproxy.io
  scope: Namespaced
  names: {kind: EnvoyProxy, plural: envoyproxies}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backendtrafficpolicies.gateway.envoyproxy.io}
spec:
  group: gateway.envoyproxy.io
  scope: Namespaced
  names: {kind: BackendTrafficPolicy, plural: backendtrafficpolicies}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
