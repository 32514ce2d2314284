package extproc

import (
	"strconv"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"hapax.dev/hapax/internal/header"
)

type (
	request  = extprocv3.ProcessingRequest
	reply    = extprocv3.ProcessingResponse
	bodyMode = filterv3.ProcessingMode_BodySendMode
)

// unsized stands for the length of a body that has no Content-Length.
const unsized = -1

func headerList(headers *corev3.HeaderMap) header.List {
	list := make(header.List, len(headers.GetHeaders()))
	for i, field := range headers.GetHeaders() {
		list[i] = header.Field{Name: field.GetKey(), Value: string(field.GetRawValue())}
	}
	return list
}

func contentLength(headers header.List) int {
	length, err := strconv.Atoi(headers.Get("content-length"))
	if err != nil || length < 0 {
		return unsized
	}
	return length
}

// mediaType is the Content-Type without its parameters.
func mediaType(headers header.List) string {
	name, _, _ := strings.Cut(headers.Get("content-type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// attribute is nil if Envoy did not send it.
func attribute(message *request, name string) *structpb.Value {
	return message.GetAttributes()["envoy.filters.http.ext_proc"].GetFields()[name]
}

// acknowledge is the reply that lets a message through. Trailers take no change.
func acknowledge(message *request, change *extprocv3.CommonResponse) *reply {
	switch message.GetRequest().(type) {
	case *extprocv3.ProcessingRequest_RequestHeaders:
		return acknowledgeRequestHeaders(change)
	case *extprocv3.ProcessingRequest_RequestBody:
		return requestBodyReply(change)
	case *extprocv3.ProcessingRequest_RequestTrailers:
		return &reply{Response: &extprocv3.ProcessingResponse_RequestTrailers{RequestTrailers: &extprocv3.TrailersResponse{}}}
	case *extprocv3.ProcessingRequest_ResponseHeaders:
		return &reply{Response: &extprocv3.ProcessingResponse_ResponseHeaders{ResponseHeaders: &extprocv3.HeadersResponse{Response: change}}}
	case *extprocv3.ProcessingRequest_ResponseBody:
		return responseBodyReply(change)
	default:
		return &reply{Response: &extprocv3.ProcessingResponse_ResponseTrailers{ResponseTrailers: &extprocv3.TrailersResponse{}}}
	}
}

func acknowledgeRequestHeaders(change *extprocv3.CommonResponse) *reply {
	return &reply{Response: &extprocv3.ProcessingResponse_RequestHeaders{RequestHeaders: &extprocv3.HeadersResponse{Response: change}}}
}

func requestBodyReply(change *extprocv3.CommonResponse) *reply {
	return &reply{Response: &extprocv3.ProcessingResponse_RequestBody{RequestBody: &extprocv3.BodyResponse{Response: change}}}
}

func responseBodyReply(change *extprocv3.CommonResponse) *reply {
	return &reply{Response: &extprocv3.ProcessingResponse_ResponseBody{ResponseBody: &extprocv3.BodyResponse{Response: change}}}
}

// bodyModes asks for bodies. An override replaces every mode, so the trailers are asked for again.
func bodyModes(request, response bodyMode) *filterv3.ProcessingMode {
	return &filterv3.ProcessingMode{
		RequestBodyMode:     request,
		ResponseBodyMode:    response,
		RequestTrailerMode:  filterv3.ProcessingMode_SEND,
		ResponseTrailerMode: filterv3.ProcessingMode_SEND,
	}
}

var appendValue = wrapperspb.Bool(true)

// setHeaders gives each name exactly the values listed, whatever Envoy has already put under it.
func setHeaders(fields header.List) *extprocv3.HeaderMutation {
	mutation := &extprocv3.HeaderMutation{SetHeaders: make([]*corev3.HeaderValueOption, len(fields))}
	for i, field := range fields {
		option := &corev3.HeaderValueOption{Header: &corev3.HeaderValue{Key: field.Name, RawValue: []byte(field.Value)}}
		if _, repeated := fields[:i].Lookup(field.Name); repeated {
			option.Append = appendValue //nolint:staticcheck // ext_proc reads no other field.
		}
		mutation.SetHeaders[i] = option
	}
	return mutation
}
