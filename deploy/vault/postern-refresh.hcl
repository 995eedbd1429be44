# Lets Postern store the next value of an OAuth2 refresh token that rotates. Add it beside postern.hcl.
#   vault policy write postern-refresh deploy/vault/postern-refresh.hcl

# KV version 2 mounted at secret/. For version 1, leave out "data/".
path "secret/data/agents/refresh/*" {
  capabilities = ["read", "update"]
}
