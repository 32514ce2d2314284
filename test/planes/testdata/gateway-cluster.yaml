name: ${NAME}
type: EDS
eds_cluster_config: {eds_config: {ads: {}}, service_name: ${ENDPOINTS}}
lb_policy: LEAST_REQUEST
connect_timeout: 10s
per_connection_buffer_limit_bytes: 32768
typed_extension_protocol_options:
  envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
    "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
    explicit_http_config:
      ${PROTOCOL}
