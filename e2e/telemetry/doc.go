// Package telemetry tests traces, metrics and copies of the audit log, read by OpenTelemetry's and Prometheus's own decoders.
package telemetry
