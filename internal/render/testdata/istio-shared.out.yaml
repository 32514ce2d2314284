---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  annotations:
    hapax.dev/target: shop/hapax-wallet-8080-ecdd156347-test
  labels:
    app.kubernetes.io/managed-by: hapax-operator
    hapax.dev/namespace: shop
    hapax.dev/role: support
  name: hapax-wallet-8080-ecdd156347-test
  namespace: shop
spec:
  configPatches:
  - applyTo: CLUSTER
    match:
      context: SIDECAR_INBOUND
    patch:
      operation: ADD
      value:
        circuit_breakers:
          thresholds:
          - max_connections: 100000
            max_pending_requests: 100000
            max_requests: 100000
        connect_timeout: 2s
        load_assignment:
          cluster_name: hapax-wallet-8080-ecdd156347-test.detached.http1
          endpoints:
          - lb_endpoints:
            - endpoint:
                address:
                  envoy_internal_address:
                    server_listener_name: hapax-wallet-8080-ecdd156347-test.detached
        name: hapax-wallet-8080-ecdd156347-test.detached.http1
        typed_extension_protocol_options:
          envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
            '@type': type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
            explicit_http_config:
              http_protocol_options: {}
  - applyTo: CLUSTER
    match:
      context: SIDECAR_INBOUND
    patch:
      operation: ADD
      value:
        circuit_breakers:
          thresholds:
          - max_connections: 100000
            max_pending_requests: 100000
            max_requests: 100000
        connect_timeout: 2s
        load_assignment:
          cluster_name: hapax-wallet-8080-ecdd156347-test.detached.http2
          endpoints:
          - lb_endpoints:
            - endpoint:
                address:
                  envoy_internal_address:
                    server_listener_name: hapax-wallet-8080-ecdd156347-test.detached
        name: hapax-wallet-8080-ecdd156347-test.detached.http2
        typed_extension_protocol_options:
          envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
            '@type': type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
            explicit_http_config:
              http2_protocol_options: {}
  - applyTo: CLUSTER
    match:
      context: SIDECAR_INBOUND
    patch:
      operation: ADD
      value:
        circuit_breakers:
          thresholds:
          - max_connections: 100000
            max_pending_requests: 100000
            max_requests: 100000
        common_lb_config:
          healthy_panic_threshold: {}
        connect_timeout: 2s
        eds_cluster_config:
          eds_config:
            ads: {}
            resource_api_version: V3
          service_name: outbound|9002||hapax-proxy.hapax-system.svc.cluster.local
        load_balancing_policy:
          policies:
          - typed_extension_config:
              name: envoy.load_balancing_policies.override_host
              typed_config:
                '@type': type.googleapis.com/envoy.extensions.load_balancing_policies.override_host.v3.OverrideHost
                fallback_policy:
                  policies:
                  - typed_extension_config:
                      name: envoy.load_balancing_policies.round_robin
                      typed_config:
                        '@type': type.googleapis.com/envoy.extensions.load_balancing_policies.round_robin.v3.RoundRobin
                override_host_sources:
                - header: x-hapax-replica
        name: hapax-wallet-8080-ecdd156347-test.proxy
        transport_socket_matches:
        - match:
            tlsMode: istio
          name: tlsMode-istio
          transport_socket:
            name: envoy.transport_sockets.tls
            typed_config:
              '@type': type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
              common_tls_context:
                alpn_protocols:
                - istio
                - h2
                combined_validation_context:
                  default_validation_context:
                    match_typed_subject_alt_names:
                    - matcher:
                        exact: spiffe://cluster.local/ns/hapax-system/sa/hapax-proxy
                      san_type: URI
                  validation_context_sds_secret_config:
                    name: ROOTCA
                    sds_config:
                      api_config_source:
                        api_type: GRPC
                        grpc_services:
                        - envoy_grpc:
                            cluster_name: sds-grpc
                        set_node_on_first_message_only: true
                        transport_api_version: V3
                      initial_fetch_timeout: 0s
                      resource_api_version: V3
                tls_certificate_sds_secret_configs:
                - name: default
                  sds_config:
                    api_config_source:
                      api_type: GRPC
                      grpc_services:
                      - envoy_grpc:
                          cluster_name: sds-grpc
                      set_node_on_first_message_only: true
                      transport_api_version: V3
                    initial_fetch_timeout: 0s
                    resource_api_version: V3
                tls_params:
                  tls_maximum_protocol_version: TLSv1_3
                  tls_minimum_protocol_version: TLSv1_2
        type: EDS
        typed_extension_protocol_options:
          envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
            '@type': type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
            explicit_http_config:
              http2_protocol_options: {}
  - applyTo: LISTENER
    match:
      context: SIDECAR_INBOUND
    patch:
      operation: ADD
      value:
        filter_chains:
        - filters:
          - name: envoy.filters.network.http_connection_manager
            typed_config:
              '@type': type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
              common_http_protocol_options:
                idle_timeout: 0s
                max_headers_count: 10000
              forward_client_cert_details: ALWAYS_FORWARD_ONLY
              generate_request_id: false
              http_filters:
              - name: hapax.destination
                typed_config:
                  '@type': type.googleapis.com/envoy.extensions.filters.http.set_filter_state.v3.Config
                  on_request_headers:
                  - format_string:
                      text_format_source:
                        inline_string: '%REQ(x-hapax-destination)%'
                    object_key: envoy.network.transport_socket.original_dst_address
              - name: hapax.record
                typed_config:
                  '@type': type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExternalProcessor
                  allow_mode_override: true
                  grpc_service:
                    envoy_grpc:
                      authority: hapax
                      cluster_name: hapax-wallet-8080-ecdd156347-test.proxy
                      skip_envoy_headers: true
                    initial_metadata:
                    - key: x-hapax-replica
                      value: '%REQ(x-hapax-replica)%'
                    - key: x-hapax-stream
                      value: record;shop/hapax-wallet-8080-ecdd156347-test;hapax-5d3834b72bd90f03e90749283f89a6b6
                  max_message_timeout: 660s
                  message_timeout: 15s
                  mutation_rules:
                    allow_envoy: true
                  processing_mode:
                    request_header_mode: SEND
                    request_trailer_mode: SEND
                    response_header_mode: SEND
                    response_trailer_mode: SEND
                  response_attributes:
                  - response.code_details
                  - upstream.request_attempt_count
                  status_on_error:
                    code: ServiceUnavailable
              - name: envoy.filters.http.router
                typed_config:
                  '@type': type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
              max_request_headers_kb: 8192
              preserve_external_request_id: true
              route_config:
                request_headers_to_remove:
                - x-hapax-ticket
                - x-hapax-replica
                - x-hapax-destination
                - x-envoy-expected-rq-timeout-ms
                validate_clusters: false
                virtual_hosts:
                - domains:
                  - '*'
                  name: hapax-wallet-8080-ecdd156347-test.detached
                  routes:
                  - match:
                      prefix: /
                    request_body_buffer_limit: "8454144"
                    route:
                      cluster: inbound|8080||
                      timeout: 0s
              server_header_transformation: PASS_THROUGH
              stat_prefix: hapax-wallet-8080-ecdd156347-test.detached
              stream_idle_timeout: 0s
        internal_listener: {}
        name: hapax-wallet-8080-ecdd156347-test.detached
        per_connection_buffer_limit_bytes: 8454144
  workloadSelector:
    labels:
      app: wallet
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  annotations:
    hapax.dev/policies: calls,trial
    hapax.dev/receipts: f296de09c42d9e27,4f1bf4139abbcaa1
    hapax.dev/target: shop/hapax-wallet-8080-ecdd156347-test
  labels:
    app.kubernetes.io/managed-by: hapax-operator
    hapax.dev/namespace: shop
    hapax.dev/role: attachment
  name: hapax-wallet-8080-ecdd156347
  namespace: shop
spec:
  configPatches:
  - applyTo: HTTP_FILTER
    match:
      context: SIDECAR_INBOUND
      listener:
        filterChain:
          destinationPort: 8080
          filter:
            name: envoy.filters.network.http_connection_manager
            subFilter:
              name: envoy.filters.http.router
    patch:
      operation: INSERT_BEFORE
      value:
        config_discovery:
          config_source:
            ads: {}
            initial_fetch_timeout: 0s
            resource_api_version: V3
          type_urls:
          - type.googleapis.com/envoy.extensions.common.matching.v3.ExtensionWithMatcher
        name: hapax-wallet-8080-ecdd156347-test.front
  - applyTo: EXTENSION_CONFIG
    patch:
      operation: ADD
      value:
        name: hapax-wallet-8080-ecdd156347-test.front
        typed_config:
          '@type': type.googleapis.com/envoy.extensions.common.matching.v3.ExtensionWithMatcher
          extension_config:
            name: composite
            typed_config:
              '@type': type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
          xds_matcher:
            matcher_list:
              matchers:
              - on_match:
                  matcher:
                    matcher_list:
                      matchers:
                      - on_match:
                          action:
                            name: execute
                            typed_config:
                              '@type': type.googleapis.com/envoy.extensions.filters.http.composite.v3.ExecuteFilterAction
                              typed_config:
                                name: hapax
                                typed_config:
                                  '@type': type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExternalProcessor
                                  grpc_service:
                                    envoy_grpc:
                                      authority: hapax
                                      cluster_name: hapax-wallet-8080-ecdd156347-test.proxy
                                      skip_envoy_headers: true
                                    initial_metadata:
                                    - key: x-hapax-stream
                                      value: front;shop/hapax-wallet-8080-ecdd156347-test;hapax-5d3834b72bd90f03e90749283f89a6b6
                                  max_message_timeout: 660s
                                  message_timeout: 15s
                                  metadata_options:
                                    receiving_namespaces:
                                      untyped:
                                      - hapax
                                  mutation_rules:
                                    allow_envoy: true
                                  processing_mode:
                                    request_body_mode: FULL_DUPLEX_STREAMED
                                    request_header_mode: SEND
                                    request_trailer_mode: SEND
                                    response_body_mode: STREAMED
                                    response_header_mode: SEND
                                    response_trailer_mode: SEND
                                  request_attributes:
                                  - connection.uri_san_peer_certificate
                                  response_attributes:
                                  - response.code_details
                                  - upstream.request_attempt_count
                                  status_on_error:
                                    code: ServiceUnavailable
                        predicate:
                          single_predicate:
                            input:
                              name: header
                              typed_config:
                                '@type': type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                                header_name: content-type
                            value_match:
                              safe_regex:
                                google_re2: {}
                                regex: (?i)application/grpc(?:[+;]\C*)?
                    on_no_match:
                      action:
                        name: execute
                        typed_config:
                          '@type': type.googleapis.com/envoy.extensions.filters.http.composite.v3.ExecuteFilterAction
                          typed_config:
                            name: hapax
                            typed_config:
                              '@type': type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExternalProcessor
                              allow_mode_override: true
                              grpc_service:
                                envoy_grpc:
                                  authority: hapax
                                  cluster_name: hapax-wallet-8080-ecdd156347-test.proxy
                                  skip_envoy_headers: true
                                initial_metadata:
                                - key: x-hapax-stream
                                  value: front;shop/hapax-wallet-8080-ecdd156347-test;hapax-5d3834b72bd90f03e90749283f89a6b6
                              max_message_timeout: 660s
                              message_timeout: 15s
                              metadata_options:
                                receiving_namespaces:
                                  untyped:
                                  - hapax
                              mutation_rules:
                                allow_envoy: true
                              processing_mode:
                                request_header_mode: SEND
                                request_trailer_mode: SEND
                                response_header_mode: SEND
                                response_trailer_mode: SEND
                              request_attributes:
                              - connection.uri_san_peer_certificate
                              response_attributes:
                              - response.code_details
                              - upstream.request_attempt_count
                              status_on_error:
                                code: ServiceUnavailable
                predicate:
                  and_matcher:
                    predicate:
                    - single_predicate:
                        input:
                          name: header
                          typed_config:
                            '@type': type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                            header_name: :method
                        value_match:
                          safe_regex:
                            google_re2: {}
                            regex: (?i)POST
                    - or_matcher:
                        predicate:
                        - single_predicate:
                            input:
                              name: header
                              typed_config:
                                '@type': type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                                header_name: :path
                            value_match:
                              safe_regex:
                                google_re2: {}
                                regex: (?i)(?:(?:(?:[/\\]|%2f|%5c)(?:\.|%2e)?(?:(?:;|%3b)[^/?#]*)?)*(?:(?:[/\\]|%2f|%5c)(?:(?:p|%[57]0)(?:a|%[46]1)(?:y|%[57]9)(?:(?:;|%3b)[^/?#]*)?(?:(?:[/\\]|%2f|%5c)(?:\.|%2e)?(?:(?:;|%3b)[^/?#]*)?)*(?:(?:[/\\]|%2f|%5c)(?:(?:d|%[46]4)(?:o|%[46]f)(?:(?:;|%3b)[^/?#]*)?(?:(?:[/\\]|%2f|%5c)(?:\.|%2e)?(?:(?:;|%3b)[^/?#]*)?)*(?:)))))|[^?#]*(?:[/\\]|%2f|%5c)(?:\.|%2e)(?:\.|%2e)(?:(?:(?:[/\\]|%2f|%5c)|;|%3b)[^?#]*)?)(?:[?#]\C*)?
                        - not_matcher:
                            single_predicate:
                              input:
                                name: header
                                typed_config:
                                  '@type': type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                                  header_name: :path
                              value_match:
                                safe_regex:
                                  google_re2: {}
                                  regex: '[\x00-\x22\x24-\x3e\x40-\x7f]*(?:[?#]\C*)?'
              - on_match:
                  matcher:
                    matcher_list:
                      matchers:
                      - on_match:
                          action:
                            name: execute
                            typed_config:
                              '@type': type.googleapis.com/envoy.extensions.filters.http.composite.v3.ExecuteFilterAction
                              typed_config:
                                name: hapax
                                typed_config:
                                  '@type': type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExternalProcessor
                                  failure_mode_allow: true
                                  grpc_service:
                                    envoy_grpc:
                                      authority: hapax
                                      cluster_name: hapax-wallet-8080-ecdd156347-test.proxy
                                      skip_envoy_headers: true
                                    initial_metadata:
                                    - key: x-hapax-stream
                                      value: front;shop/hapax-wallet-8080-ecdd156347-test;hapax-5d3834b72bd90f03e90749283f89a6b6
                                  max_message_timeout: 660s
                                  message_timeout: 5s
                                  metadata_options:
                                    receiving_namespaces:
                                      untyped:
                                      - hapax
                                  mutation_rules:
                                    allow_envoy: true
                                  processing_mode:
                                    request_body_mode: FULL_DUPLEX_STREAMED
                                    request_header_mode: SEND
                                    request_trailer_mode: SEND
                                    response_body_mode: STREAMED
                                    response_header_mode: SEND
                                    response_trailer_mode: SEND
                                  request_attributes:
                                  - connection.uri_san_peer_certificate
                                  response_attributes:
                                  - response.code_details
                                  - upstream.request_attempt_count
                                  status_on_error:
                                    code: ServiceUnavailable
                        predicate:
                          single_predicate:
                            input:
                              name: header
                              typed_config:
                                '@type': type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                                header_name: content-type
                            value_match:
                              safe_regex:
                                google_re2: {}
                                regex: (?i)application/grpc(?:[+;]\C*)?
                    on_no_match:
                      action:
                        name: execute
                        typed_config:
                          '@type': type.googleapis.com/envoy.extensions.filters.http.composite.v3.ExecuteFilterAction
                          typed_config:
                            name: hapax
                            typed_config:
                              '@type': type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExternalProcessor
                              allow_mode_override: true
                              failure_mode_allow: true
                              grpc_service:
                                envoy_grpc:
                                  authority: hapax
                                  cluster_name: hapax-wallet-8080-ecdd156347-test.proxy
                                  skip_envoy_headers: true
                                initial_metadata:
                                - key: x-hapax-stream
                                  value: front;shop/hapax-wallet-8080-ecdd156347-test;hapax-5d3834b72bd90f03e90749283f89a6b6
                              max_message_timeout: 660s
                              message_timeout: 5s
                              metadata_options:
                                receiving_namespaces:
                                  untyped:
                                  - hapax
                              mutation_rules:
                                allow_envoy: true
                              processing_mode:
                                request_header_mode: SEND
                                request_trailer_mode: SEND
                                response_header_mode: SEND
                                response_trailer_mode: SEND
                              request_attributes:
                              - connection.uri_san_peer_certificate
                              response_attributes:
                              - response.code_details
                              - upstream.request_attempt_count
                              status_on_error:
                                code: ServiceUnavailable
                predicate:
                  and_matcher:
                    predicate:
                    - single_predicate:
                        input:
                          name: header
                          typed_config:
                            '@type': type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                            header_name: :method
                        value_match:
                          safe_regex:
                            google_re2: {}
                            regex: (?i)PUT
                    - single_predicate:
                        input:
                          name: header
                          typed_config:
                            '@type': type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                            header_name: :authority
                        value_match:
                          safe_regex:
                            google_re2: {}
                            regex: (?i)(?:\C+\.shop\.example)\.?(?::\d*)?
                    - or_matcher:
                        predicate:
                        - single_predicate:
                            input:
                              name: header
                              typed_config:
                                '@type': type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                                header_name: :path
                            value_match:
                              safe_regex:
                                google_re2: {}
                                regex: (?i)(?:(?:(?:[/\\]|%2f|%5c)[^?#]*)?|[^?#]*(?:[/\\]|%2f|%5c)(?:\.|%2e)(?:\.|%2e)(?:(?:(?:[/\\]|%2f|%5c)|;|%3b)[^?#]*)?)(?:[?#]\C*)?
                        - not_matcher:
                            single_predicate:
                              input:
                                name: header
                                typed_config:
                                  '@type': type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                                  header_name: :path
                              value_match:
                                safe_regex:
                                  google_re2: {}
                                  regex: '[\x00-\x22\x24-\x3e\x40-\x7f]*(?:[?#]\C*)?'
  - applyTo: HTTP_FILTER
    match:
      context: SIDECAR_INBOUND
      listener:
        filterChain:
          destinationPort: 8080
          filter:
            name: envoy.filters.network.http_connection_manager
            subFilter:
              name: envoy.filters.http.router
    patch:
      operation: INSERT_BEFORE
      value:
        config_discovery:
          config_source:
            ads: {}
            initial_fetch_timeout: 0s
            resource_api_version: V3
          type_urls:
          - type.googleapis.com/envoy.extensions.common.matching.v3.ExtensionWithMatcher
        name: hapax-wallet-8080-ecdd156347-test.detach
  - applyTo: EXTENSION_CONFIG
    patch:
      operation: ADD
      value:
        name: hapax-wallet-8080-ecdd156347-test.detach
        typed_config:
          '@type': type.googleapis.com/envoy.extensions.common.matching.v3.ExtensionWithMatcher
          extension_config:
            name: composite
            typed_config:
              '@type': type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
          xds_matcher:
            matcher_list:
              matchers:
              - on_match:
                  action:
                    name: execute
                    typed_config:
                      '@type': type.googleapis.com/envoy.extensions.filters.http.composite.v3.ExecuteFilterAction
                      typed_config:
                        name: hapax
                        typed_config:
                          '@type': type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                          default_source_code:
                            inline_string: |
                              local HTTP1_CLUSTER = "hapax-wallet-8080-ecdd156347-test.detached.http1"
                              local HTTP2_CLUSTER = "hapax-wallet-8080-ecdd156347-test.detached.http2"
                              local NEEDS_DESTINATION = true

                              -- Sends a copy of the request on a connection of its own, where it outlives the caller.
                              local function send_copy(handle, order)
                                local body = handle:body()
                                local copy = {}
                                for name, value in pairs(handle:headers()) do
                                  local earlier = copy[name]
                                  if earlier == nil then
                                    copy[name] = value
                                  elseif type(earlier) == "table" then
                                    table.insert(earlier, value)
                                  else
                                    copy[name] = {earlier, value}
                                  end
                                end
                                copy["grpc-timeout"] = nil
                                copy["x-hapax-step"] = nil
                                copy["x-hapax-ticket"] = order.ticket
                                copy["x-hapax-replica"] = order.replica

                                local stream = handle:streamInfo()
                                if NEEDS_DESTINATION then
                                  copy["x-hapax-destination"] = stream:downstreamLocalAddress()
                                end
                                local cluster = stream:protocol():sub(1, 6) == "HTTP/1" and HTTP1_CLUSTER or HTTP2_CLUSTER
                                handle:httpCall(cluster, copy, body and body:getBytes(0, body:length()),
                                  {asynchronous = true, timeout_ms = order.timeout_ms, send_xff = false})
                              end

                              function envoy_on_request(handle)
                                local order = handle:streamInfo():dynamicMetadata():get("hapax")
                                if not (order and order.step) then
                                  handle:headers():remove("x-hapax-step") -- The caller's own, which the next filter must not see.
                                  return
                                end
                                if order.step ~= "placeholder" then
                                  -- After an error Envoy would pass the original on, unrecorded. Without a copy the ticket lapses and the key is freed.
                                  local sent, failure = pcall(send_copy, handle, order)
                                  if not sent then
                                    handle:logErr("hapax: cannot detach: " .. tostring(failure))
                                  end
                                end
                                if order.step == "detach-grpc" then
                                  handle:headers():replace("x-hapax-ticket", order.ticket)
                                  handle:headers():replace("x-hapax-replica", order.replica or "")
                                else
                                  handle:respond({[":status"] = "502"}, nil)
                                end
                              end
                predicate:
                  single_predicate:
                    input:
                      name: header
                      typed_config:
                        '@type': type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                        header_name: x-hapax-step
                    value_match:
                      safe_regex:
                        google_re2: {}
                        regex: \C*
  - applyTo: HTTP_FILTER
    match:
      context: SIDECAR_INBOUND
      listener:
        filterChain:
          destinationPort: 8080
          filter:
            name: envoy.filters.network.http_connection_manager
            subFilter:
              name: envoy.filters.http.router
    patch:
      operation: INSERT_BEFORE
      value:
        config_discovery:
          config_source:
            ads: {}
            initial_fetch_timeout: 0s
            resource_api_version: V3
          type_urls:
          - type.googleapis.com/envoy.extensions.common.matching.v3.ExtensionWithMatcher
        name: hapax-wallet-8080-ecdd156347-test.deliver
  - applyTo: EXTENSION_CONFIG
    patch:
      operation: ADD
      value:
        name: hapax-wallet-8080-ecdd156347-test.deliver
        typed_config:
          '@type': type.googleapis.com/envoy.extensions.common.matching.v3.ExtensionWithMatcher
          extension_config:
            name: composite
            typed_config:
              '@type': type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
          xds_matcher:
            matcher_list:
              matchers:
              - on_match:
                  action:
                    name: execute
                    typed_config:
                      '@type': type.googleapis.com/envoy.extensions.filters.http.composite.v3.ExecuteFilterAction
                      typed_config:
                        name: hapax
                        typed_config:
                          '@type': type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExternalProcessor
                          grpc_service:
                            envoy_grpc:
                              authority: hapax
                              cluster_name: hapax-wallet-8080-ecdd156347-test.proxy
                              skip_envoy_headers: true
                            initial_metadata:
                            - key: x-hapax-replica
                              value: '%REQ(x-hapax-replica)%'
                            - key: x-hapax-stream
                              value: deliver;shop/hapax-wallet-8080-ecdd156347-test;hapax-5d3834b72bd90f03e90749283f89a6b6
                          max_message_timeout: 660s
                          message_timeout: 15s
                          mutation_rules:
                            allow_envoy: true
                          processing_mode:
                            request_body_mode: FULL_DUPLEX_STREAMED
                            request_trailer_mode: SEND
                            response_header_mode: SKIP
                          status_on_error:
                            code: ServiceUnavailable
                predicate:
                  single_predicate:
                    input:
                      name: header
                      typed_config:
                        '@type': type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                        header_name: x-hapax-step
                    value_match:
                      safe_regex:
                        google_re2: {}
                        regex: detach-grpc\C*
  - applyTo: HTTP_ROUTE
    match:
      context: SIDECAR_INBOUND
      routeConfiguration:
        name: inbound|8080||
    patch:
      operation: MERGE
      value:
        request_body_buffer_limit: "8454144"
  workloadSelector:
    labels:
      app: wallet
