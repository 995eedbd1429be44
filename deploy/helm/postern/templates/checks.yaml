{{- /* Mistakes that span several values, which the schema would report badly. */ -}}
{{- $values := .Values -}}
{{- $names := $values.policyObjects | default list -}}
{{- $closed := dict -}}
{{- $inherited := list $values.basePolicy | compact -}}
{{- range $key, $policy := $values.policies -}}
  {{- if kindIs "string" $policy }}{{ $policy = fromYaml $policy }}{{ end -}}
  {{- with $policy.Error }}{{ fail (printf "policies.%s is not YAML: %s" $key .) }}{{ end -}}
  {{- if not $policy.namespaces }}{{ $_ := set $closed $key ($policy.name | default $key) }}{{ end -}}
  {{- $parents := $policy.extends | default list -}}
  {{- $inherited = concat $inherited (kindIs "slice" $parents | ternary $parents (list $parents)) -}}
  {{- $names = append $names ($policy.name | default $key) -}}
{{- end -}}
{{- range $name := $inherited -}}
  {{- if not (has $name $names) -}}
    {{- fail (printf "basePolicy or extends names the policy %q, which is not in policies or policyObjects" $name) -}}
  {{- end -}}
{{- end -}}
{{- range $key, $name := $closed -}}
  {{- if not (has $name $inherited) -}}
    {{- fail (printf "policies.%s is open to no namespace (list them in its key \"namespaces\")" $key) -}}
  {{- end -}}
{{- end -}}
{{- range $namespace, $name := $values.defaultPolicies -}}
  {{- if not (has $name $names) -}}
    {{- fail (printf "defaultPolicies gives %q the policy %q, which is not in policies or policyObjects" $namespace $name) -}}
  {{- end -}}
{{- end -}}

{{- $role := dig "auth" "role" "" $values.vault -}}
{{- if and $values.vault (not (and $values.vault.address $role)) -}}
  {{- fail "vault needs address and auth.role" -}}
{{- end -}}
{{- with $values.sidecar.vault -}}
  {{- if has (dig "auth" "role" "" .) (list "" $role) -}}
    {{- fail "sidecar.vault.auth.role must name a role other than the node proxy's" -}}
  {{- end -}}
  {{- if not (or .address $values.vault.address) }}{{ fail "sidecar.vault needs address" }}{{ end -}}
{{- end -}}
{{- if has .Release.Namespace $values.sidecar.namespaces -}}
  {{- fail "sidecar.namespaces cannot hold the release's own namespace" -}}
{{- end -}}

{{- if $values.ca.vault -}}
  {{- if $values.ca.existingSecret }}{{ fail "give ca.vault or ca.existingSecret, not both" }}{{ end -}}
  {{- if not (and $values.vault $values.ca.rootCert) -}}
    {{- fail "ca.vault needs vault, and ca.rootCert for sandboxes to trust" -}}
  {{- end -}}
{{- else if $values.ca.rootCert -}}
  {{- fail "ca.rootCert goes with ca.vault (for a CA of your own, use ca.existingSecret)" -}}
{{- end -}}

{{- if (include "postern.audit" . | fromYaml).hostPath -}}
  {{- $level := dig "metadata" "labels" "pod-security.kubernetes.io/enforce" "privileged" (lookup "v1" "Namespace" "" .Release.Namespace) -}}
  {{- if ne $level "privileged" -}}
    {{- fail (printf "the namespace %s enforces the Pod Security level %s, which keeps the proxies from their audit log on the node (label it pod-security.kubernetes.io/enforce=privileged, or set audit.hostPath to \"\" and export the log)" .Release.Namespace $level) -}}
  {{- end -}}
{{- end -}}

{{- $signing := dig "metadata" "annotations" "postern/ca-generation" "1" (lookup "apps/v1" "DaemonSet" .Release.Namespace "postern") | int -}}
{{- $newest := 1 -}}
{{- range $values.ca.generations }}{{ $newest = max $newest (int .) }}{{ end -}}
{{- if lt $newest $signing -}}
  {{- fail (printf "the CA of generation %d signs now, and these values would go back to an older one (put it in ca.generations)" $signing) -}}
{{- end -}}
