package workflows

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools/workflows/shell"
)

// login is one context of a kubeconfig. Its texts may hold unknowns.
type login struct {
	model.Login
	// server is set instead of a name for a login to an address.
	server string
	// context is what the kubeconfig calls it, if that is known. namespace is the default one, if that is not "default".
	context, namespace string
	// isOpaque is set for a whole kubeconfig from outside Git, which may have any contexts.
	isOpaque, isThrowaway bool
	at                    model.Location
}

// loginBy returns the login with a kubeconfig that is unknown.
func loginBy(unknown string) login {
	return login{Login: model.Login{Name: strings.TrimSpace(unknown)}, isOpaque: true}
}

// kubeconfig is what a job has logged in to, with the current context last. It lies on the disk as an unknown.
type kubeconfig []login

// kubeconfigPath returns the file that a command uses, given the value of its option.
func kubeconfigPath(c shell.Command, option string) string {
	first, _, _ := strings.Cut(c.Env["KUBECONFIG"], ":")
	return c.Path(strings.Replace(cmp.Or(option, first, home+"/.kube/config"), "~/", home+"/", 1))
}

// readKubeconfig returns the logins in a file. If no step was seen to write the file, it assumes that the job's last login did.
func (m *machine) readKubeconfig(c shell.Command, option string) kubeconfig {
	name := kubeconfigPath(c, option)
	text, err := m.disk.Read(name)
	found := m.run.unknowns.In(text)
	switch {
	case err != nil && m.kubeconfig != nil:
		return *m.kubeconfig
	case err != nil && option+c.Env["KUBECONFIG"] == "", err == nil && strings.TrimSpace(text) == "":
		return nil
	case err != nil && !shell.IsKnown(name):
		text = cmp.Or(option, c.Env["KUBECONFIG"])
	case err != nil:
		text = m.run.unknowns.Derive("kubeconfig", name)
	case len(found) == 1 && found[0].Holds != nil:
		logins, _ := found[0].Holds.(*kubeconfig)
		return *cmp.Or(logins, &kubeconfig{})
	case len(found) != 1 || strings.Contains(strings.TrimSpace(text), "\n"):
		text = m.run.unknowns.Derive("kubeconfig", text)
	}
	return kubeconfig{loginBy(text)}
}

// logIn makes a login the current one in a command's kubeconfig.
func (m *machine) logIn(c shell.Command, option string, current login) {
	if current.at.Path == "" {
		current.at = m.lineOf(c, "")
	}
	logins := append(slices.Clip(m.readKubeconfig(c, option)), current)
	m.kubeconfig = &logins
	m.disk.Write(kubeconfigPath(c, option), m.run.unknowns.Mark(shell.Unknown{Name: "kubeconfig", Holds: m.kubeconfig}))
}

// pick returns the login of a context, or the current one. It is zero if the job has none.
func (k kubeconfig) pick(context string) (picked login) {
	for _, each := range slices.Backward(k) {
		// Providers make a context's name from the cluster's.
		endsInName := each.Name != "" && (strings.HasSuffix("/"+context, "/"+each.Name) || strings.HasSuffix(context, "_"+each.Name))
		if context == "" || context == each.context || endsInName || each.isThrowaway {
			return each
		}
	}
	if opaque, found := seq.Find(k, func(each login) bool { return each.isOpaque }); found {
		picked = opaque
	}
	picked.context = context
	return picked
}

func (m *machine) isThrowaway() bool { return m.kubeconfig != nil && m.kubeconfig.pick("").isThrowaway }

// startsCluster matches the commands that start a cluster on the runner.
var startsCluster = lazy.Regexp(`(?i)get\.k3s\.io|\b(?:kind|kwokctl|ctlptl)\)? (?:create|load|apply)\b|` +
	`\b(?:k3d|talosctl)\)? cluster create\b|\b(?:minikube|crc|microk8s)\)? (?:start|status)\b`)

// logInToCloud reports whether a command is a provider's that fetches a kubeconfig, or sets the account for one.
func (m *machine) logInToCloud(c shell.Command) bool {
	o := parseOptions(c.Args[1:], "name,n cluster,c region,r zone,z location project resource-group,g alias context kubeconfig file,f "+
		"profile role-arn cluster-id", "admin,a overwrite-existing quiet,q internal-ip dns-endpoint public-fqdn")
	words, last := c.Args[0]+" "+strings.Join(o.operands, " "), o.operand(len(o.operands)-1)
	is := func(commands ...string) bool {
		return slices.ContainsFunc(commands, func(command string) bool { return strings.HasPrefix(words, command) })
	}
	l := login{Login: m.cloud, context: o.last("alias", "context")}
	l.Provider = map[string]string{"aws": "EKS", "eksctl": "EKS", "gcloud": "GKE", "az": "AKS", "doctl": "DOKS"}[c.Args[0]]
	switch {
	case is("aws eks update-kubeconfig", "eksctl utils write-kubeconfig"):
		l.Name, l.Region = o.last("name", "cluster"), cmp.Or(o.last("region"), c.Env["AWS_REGION"], c.Env["AWS_DEFAULT_REGION"], l.Region)
		l.Account = cmp.Or(accountOf(o.last("role-arn")), o.last("profile"), c.Env["AWS_PROFILE"], c.Env["AWS_ACCESS_KEY_ID"], l.Account)
	case c.Args[0] == "gcloud" && slices.Contains(o.operands, "get-credentials"):
		l.Name, l.Region, l.Account = last, o.last("region", "zone", "location"), cmp.Or(o.last("project"), l.Account)
	case is("gcloud config set project"):
		m.cloud.Account = last
		return true
	case is("az aks get-credentials"):
		l.Name, l.Account = o.last("name"), o.last("resource-group")
	case is("doctl kubernetes cluster kubeconfig save", "doctl k8s cluster kubeconfig save"),
		is("scw k8s kubeconfig install", "tsh kube login"):
		l.Name = last
	case is("ibmcloud ks cluster config", "oci ce cluster create-kubeconfig"):
		l.Name = o.last("cluster", "cluster-id")
	default:
		return false
	}
	m.logIn(c, o.last("kubeconfig", "file"), l)
	return true
}

// accountOf returns the account in a role's ARN. An unknown role stands for its account.
func accountOf(role string) string {
	if parts := strings.Split(role, ":"); len(parts) > 4 {
		return parts[4]
	}
	return role
}

// logInWith reports whether an action is one that logs in to a cluster, or sets the account for that.
func (m *machine) logInWith(name string, a action) bool {
	l := login{Login: m.cloud, namespace: a.input("namespace")}
	switch name {
	case "aws-actions/configure-aws-credentials":
		m.cloud.Account, m.cloud.Region = cmp.Or(accountOf(a.input("role-to-assume")), a.input("aws-access-key-id")), a.input("aws-region")
		return true
	case "google-github-actions/auth", "google-github-actions/setup-gcloud":
		identity := a.input("service_account", "credentials_json", "service_account_key")
		m.cloud.Account = cmp.Or(a.input("project_id"), m.cloud.Account, identity)
		return true
	case "google-github-actions/get-gke-credentials":
		l.Name, l.Region, l.Account = a.input("cluster_name"), a.input("location"), cmp.Or(a.input("project_id"), l.Account)
		l.Provider, l.context = "GKE", a.input("context_name")
	case "azure/aks-set-context":
		l.Provider, l.Name, l.Account = "AKS", a.input("cluster-name"), a.input("resource-group")
	case "azure/k8s-set-context":
		l.Name, l.Account, l.server = a.input("cluster-name"), a.input("resource-group"), a.input("k8s-url")
		if given := a.input("kubeconfig"); given != "" {
			l = loginBy(given)
			l.context = a.input("context")
		}
	case "redhat-actions/oc-login":
		l.server = a.input("openshift_server_url")
	default:
		return false
	}
	m.logIn(a.command(), "", l)
	return true
}
