# One port of a sidecar's inbound listener, with Istio's default settings.
name: virtualInbound
address: {socket_address: {address: 127.0.0.1, port_value: ${LISTEN_PORT}}}
listener_filters:
- name: original-destination
  typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.listener.proxy_protocol.v3.ProxyProtocol}
filter_chains:
- filter_chain_match: {destination_port: ${PORT}}
  filters:
  - name: envoy.filters.network.http_connection_manager
    typed_config:
      "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
      stat_prefix: service
      server_name: istio-envoy
      forward_client_cert_details: APPEND_FORWARD
      normalize_path: true
      path_with_escaped_slashes_action: KEEP_UNCHANGED
      proxy_100_continue: true
      stream_idle_timeout: 0s
      use_remote_address: false
      upgrade_configs: [{upgrade_type: websocket}]
      route_config:
        name: inbound|${PORT}||
        validate_clusters: false
        virtual_hosts:
        - name: inbound|http|80
          domains: ["*"]
          routes:
          - name: default
            match: {prefix: /}
            route:
              cluster: inbound|${PORT}||
              timeout: 0s
              max_stream_duration: {max_stream_duration: 0s, grpc_timeout_header_max: 0s}
              retry_policy: {retry_on: reset-before-request, num_retries: 2}
      http_filters:
      - name: envoy.filters.http.router
        typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}
