# One image for both charts:  docker build --tag REGISTRY/berth:VERSION .
FROM debian:12-slim AS build
WORKDIR /berth
# GCC 16 and CMake 4.4 come from conda-forge, so that the programs link with Debian 12's libraries.
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
# By themselves, so that a change of code does not install the compiler again.
COPY scripts/packages.sh scripts/toolchain.sh scripts/
RUN bash -euc 'source scripts/packages.sh; source scripts/toolchain.sh; \
               install_toolchain; need_packages build package'
COPY . .
RUN ./dev package

FROM debian:12-slim
COPY --from=build /berth/build/packages/*.deb /tmp/
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates /tmp/*.deb \
 && rm -rf /tmp/*.deb /var/lib/apt/lists/* \
 && install --directory --owner=65532 --group=65532 /var/lib/berth
USER 65532:65532
ENV XDG_DATA_HOME=/var/lib
EXPOSE 7443
CMD ["berth-hub", "--listen", ":7443"]
