// Package tenants tests a shared endpoint: tokens, single sign-on, quotas and the drain.
package tenants
