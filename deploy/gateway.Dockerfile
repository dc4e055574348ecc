# Bulkhead's own image. It is the gateway, and it prepares each server's pod. From the top of the checkout:
#   docker build -f deploy/gateway.Dockerfile -t REGISTRY/bulkhead:1 .
# kubectl supports an API server within one minor version of its own.
ARG KUBECTL_VERSION=v1.34.3
FROM registry.k8s.io/kubectl:${KUBECTL_VERSION} AS kubectl

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /bulkhead ./cmd/bulkhead

# It has root certificates, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=kubectl /bin/kubectl /usr/local/bin/kubectl
COPY --from=build /bulkhead /usr/local/bin/bulkhead
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/bulkhead"]
