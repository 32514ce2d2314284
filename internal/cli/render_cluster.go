package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/plan"
	"hapax.dev/hapax/internal/render"
)

const renderNotice = `The output is for reading and review. Its tokens are samples, and the proxy serves only what the operator has
published to it: in a cluster, apply the policy instead.`

// clusterRenderer plans policies as the operator would, against targets that it has to assume.
type clusterRenderer struct {
	install plan.Install
	files   []string
	format  *outputFormat
	// assume adds a target to the input, or reports false if it belongs to the other data plane.
	assume func(*plan.Input, v1alpha1.TargetRef) bool
	// none is the error for files without any target of this data plane.
	none string
}

func newRenderIstioCommand() *cobra.Command {
	r := &clusterRenderer{none: "no policy targets a Service: add targetRefs, or see hapax render envoy-gateway"}
	cmd := r.command("istio", "Print the EnvoyFilters that the operator would make")
	addMeshFlags(cmd.Flags(), &r.install)
	selector := cmd.Flags().String("selector", "", "the selector of the targeted Services, such as app=wallet,tier=web (default: app=SERVICE)")
	port := cmd.Flags().Int32("target-port", 8080, "the port on which their pods listen")

	cmd.PreRunE = func(*cobra.Command, []string) error {
		given, err := labels.ConvertSelectorToLabelsMap(*selector)
		if err != nil {
			return misuse("--selector: %v", err)
		}
		r.assume = func(in *plan.Input, ref v1alpha1.TargetRef) bool { return assumeService(in.Mesh, ref, given, *port) }
		return checkPort("--target-port", *port)
	}
	return cmd
}

func newRenderEnvoyGatewayCommand() *cobra.Command {
	r := &clusterRenderer{none: "no policy targets an HTTPRoute or GRPCRoute: add targetRefs, or see hapax render istio"}
	r.assume = func(in *plan.Input, ref v1alpha1.TargetRef) bool { return assumeRoute(in.Gateways, ref) }
	return r.command("envoy-gateway", "Print the Envoy Gateway objects that the operator would make")
}

func (r *clusterRenderer) command(name, short string) *cobra.Command {
	cmd := &cobra.Command{Use: name + " -f FILE...", Short: short, Long: short + ".\n\n" + renderNotice, RunE: r.run}
	cmd.Flags().StringArrayVarP(&r.files, "filename", "f", nil, "a policy file, or - for standard input; may be repeated")
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	addProxyPlaceFlags(cmd.Flags(), &r.install, "operator-namespace")
	r.format = addOutputFlag(cmd)
	return cmd
}

func (r *clusterRenderer) run(cmd *cobra.Command, moreFiles []string) error {
	if err := checkInstall(&r.install); err != nil {
		return err
	}
	policies, err := loadPolicyFiles(cmd, append(r.files, moreFiles...))
	if err != nil {
		return err
	}
	r.install.Key = []byte("sample")
	if r.install.Edition, err = render.Edition(r.install); err != nil {
		return err
	}
	inputs, err := r.inputs(policies)
	if err != nil {
		return err
	}

	var objects []*unstructured.Unstructured
	var problems []error
	for _, namespace := range slices.Sorted(maps.Keys(inputs)) {
		planned, err := plan.Make(inputs[namespace])
		if err != nil {
			return err
		}
		rendered, err := render.Plan(&r.install, planned)
		if err != nil {
			return err
		}
		objects, problems = append(objects, rendered...), append(problems, reportPlan(cmd, planned)...)
	}
	return errors.Join(append(problems, printObjects(cmd.OutOrStdout(), *r.format, objects))...)
}

// inputs groups the policies of this data plane by namespace.
func (r *clusterRenderer) inputs(policies []*v1alpha1.IdempotencyPolicy) (map[string]*plan.Input, error) {
	inputs := map[string]*plan.Input{}
	for _, policy := range policies {
		in := inputs[policy.Namespace]
		if in == nil {
			in = &plan.Input{Install: &r.install, Namespace: policy.Namespace, Mesh: &plan.Mesh{}, Gateways: &plan.Gateways{}}
		}
		policy.UID = types.UID(policy.Name)
		if slices.ContainsFunc(in.Policies, func(other v1alpha1.IdempotencyPolicy) bool { return other.UID == policy.UID }) {
			return nil, fmt.Errorf("the policy %s/%s is given twice", policy.Namespace, policy.Name)
		}
		wanted := false
		for _, ref := range policy.Spec.TargetRefs {
			wanted = r.assume(in, ref)
		}
		if wanted {
			in.Policies, inputs[policy.Namespace] = append(in.Policies, *policy), in
		}
	}
	if len(inputs) == 0 {
		return nil, errors.New(r.none)
	}
	return inputs, nil
}

func assumeService(mesh *plan.Mesh, ref v1alpha1.TargetRef, selector labels.Set, port int32) bool {
	if ref.Kind != v1alpha1.TargetService {
		return false
	}
	if len(selector) == 0 {
		selector = labels.Set{"app": ref.Name}
	}
	at := slices.IndexFunc(mesh.Services, func(service corev1.Service) bool { return service.Name == ref.Name })
	if at < 0 {
		at, mesh.Services = len(mesh.Services), append(mesh.Services, corev1.Service{})
	}
	service := &mesh.Services[at]
	service.Name, service.Spec.Selector = ref.Name, selector
	service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: ref.SectionName, Port: port, AppProtocol: new("http")})
	return true
}

func assumeRoute(gateways *plan.Gateways, ref v1alpha1.TargetRef) bool {
	if ref.Kind == v1alpha1.TargetService {
		return false
	}
	at := slices.IndexFunc(gateways.Routes, func(route plan.GatewayRoute) bool { return route.Kind == string(ref.Kind) && route.Name == ref.Name })
	if at < 0 {
		at, gateways.Routes = len(gateways.Routes), append(gateways.Routes, plan.GatewayRoute{})
	}
	route := &gateways.Routes[at]
	route.Kind, route.Name = string(ref.Kind), ref.Name
	route.Spec.Rules = append(route.Spec.Rules, plan.GatewayRule{Name: ref.SectionName})
	return true
}

// reportPlan prints a plan's warnings, and returns its problems.
func reportPlan(cmd *cobra.Command, planned *plan.Plan) (problems []error) {
	for _, verdict := range planned.Verdicts {
		describe := func(problem plan.Problem) error {
			return fmt.Errorf("%s/%s: %s: %s", verdict.Source.Namespace, verdict.Source.Name, problem.Reason, printable(problem.Message))
		}
		if verdict.Rejection != nil {
			problems = append(problems, describe(*verdict.Rejection))
		}
		for _, binding := range verdict.Bindings {
			for _, problem := range binding.Problems {
				problems = append(problems, describe(problem))
			}
			for _, warning := range binding.Warnings {
				cmd.PrintErrln("note:", describe(warning))
			}
		}
	}
	return problems
}

func printObjects(w io.Writer, format outputFormat, objects []*unstructured.Unstructured) error {
	if format == outputJSON {
		list := &unstructured.UnstructuredList{}
		list.SetAPIVersion("v1")
		list.SetKind("List")
		for _, object := range objects {
			list.Items = append(list.Items, *object)
		}
		return printJSON(w, list)
	}
	for _, object := range objects {
		text, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}
