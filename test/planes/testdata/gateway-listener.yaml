# A Gateway with one HTTPRoute, whose second rule serves gRPC.
name: shop/edge/http
address: {socket_address: {address: 127.0.0.1, port_value: ${LISTEN_PORT}}}
per_connection_buffer_limit_bytes: 32768
filter_chains:
- filters:
  - name: envoy.filters.network.http_connection_manager
    typed_config:
      "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
      stat_prefix: service
      common_http_protocol_options: {headers_with_underscores_action: REJECT_REQUEST}
      http2_protocol_options: {initial_connection_window_size: 1048576, initial_stream_window_size: 65536, max_concurrent_streams: 100}
      merge_slashes: true
      normalize_path: true
      path_with_escaped_slashes_action: UNESCAPE_AND_REDIRECT
      server_header_transformation: PASS_THROUGH
      use_remote_address: true
      route_config:
        validate_clusters: false
        virtual_hosts:
        - name: shop/edge/http/*
          domains: ["*"]
          routes:
          - name: httproute/shop/payments/rule/0/match/0/*
            match: {prefix: /, headers: [{name: content-type, string_match: {prefix: application/grpc}, invert_match: true, treat_missing_header_as_empty: true}]}
            route: {cluster: service, upgrade_configs: [{upgrade_type: websocket}]}
          - name: httproute/shop/payments/rule/1/match/0/*
            match: {prefix: /}
            route: {cluster: service.grpc}
      http_filters:
      - name: envoy.filters.http.router
        typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router, suppress_envoy_headers: true}
