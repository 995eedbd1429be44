# From the checkout's root:  docker build -f deploy/Dockerfile -t postern:dev .
# All the work is in deploy/runtime.sh, which can be tested with no container engine.
FROM maven:3.9.11-eclipse-temurin-25-noble AS build
COPY . /src
RUN /src/deploy/runtime.sh /opt/postern

FROM ubuntu:24.04
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates nftables \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 7471 postern \
 && useradd --uid 7471 --gid 7471 --no-create-home --home-dir /var/lib/postern postern \
 && install -d -o 7471 -g 7471 /var/lib/postern
COPY --from=build /opt/postern /opt/postern
ENV PATH=/opt/postern/bin:$PATH
USER 7471:7471
ENTRYPOINT ["/opt/postern/bin/postern"]
CMD ["--help"]
