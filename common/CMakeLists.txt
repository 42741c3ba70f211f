# No I/O and no JSON, so the pure core may link it.
berth_library(berth_base
  SOURCES base/check.cpp base/names.cpp base/quantity.cpp base/selector.cpp base/spelling.cpp
          base/text.cpp base/time.cpp base/version.cpp protocol/attempt.cpp protocol/capacity.cpp
  PUBLIC absl::strings
  PRIVATE absl::time "${RE2_LIBRARY}")
set_source_files_properties(base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS BERTH_VERSION="${PROJECT_VERSION}")

berth_library(berth_system
  SOURCES system/clock.cpp system/files.cpp system/log.cpp system/process.cpp
          system/task_thread.cpp
  PUBLIC berth_base Threads::Threads
  PRIVATE berth_json)

berth_library(berth_json
  SOURCES json/field.cpp json/file_text.cpp json/json.cpp json/json_text.cpp json/path.cpp
          json/yaml_reader.cpp json/yaml_scalar.cpp json/yaml_writer.cpp
  PUBLIC berth_base
  PRIVATE yaml-cpp)
target_include_directories(berth_json SYSTEM PRIVATE "${RAPIDJSON_INCLUDE_DIR}")
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[a-z,]*undefined")
  # RapidJSON adds to a null pointer to learn that its empty stack must grow.
  set_source_files_properties(json/json_text.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
endif()

berth_library(berth_crypto
  SOURCES crypto/bytes.cpp crypto/certificates.cpp crypto/openssl.cpp crypto/random.cpp
          crypto/sealed_box.cpp crypto/ssh_key.cpp
  PUBLIC berth_base
  PRIVATE OpenSSL::Crypto)

berth_library(berth_net
  SOURCES net/boost_sources.cpp net/dial.cpp net/event_loop.cpp net/http.cpp net/http_client.cpp
          net/http_server.cpp net/proxy.cpp net/splice.cpp net/tcp.cpp net/tls.cpp net/url.cpp
          net/websocket.cpp
  PUBLIC berth_crypto berth_system
  PRIVATE Boost::headers Boost::url OpenSSL::SSL)
target_compile_definitions(berth_net PRIVATE
  BOOST_ASIO_SEPARATE_COMPILATION BOOST_BEAST_SEPARATE_COMPILATION)

# The simulation has its own of these, which the linker can prefer only if each is an object by itself.
set_source_files_properties(crypto/random.cpp net/event_loop.cpp net/http_client.cpp net/websocket.cpp
                            system/clock.cpp system/log.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Requests and responses as data, for code that must run without sockets.
berth_library(berth_kube_api
  SOURCES kube/api.cpp kube/object.cpp kube/pod_spec.cpp
  PUBLIC berth_json)

berth_library(berth_jobs
  SOURCES jobs/job_kind.cpp jobs/job_object.cpp jobs/job_set.cpp jobs/volcano_job.cpp
          jobs/volcano_plugins.cpp
  PUBLIC berth_kube_api "${RE2_LIBRARY}"
  PRIVATE berth_schema)

berth_library(berth_kube
  SOURCES kube/blocking_calls.cpp kube/client.cpp kube/credentials.cpp kube/kubeconfig.cpp
          kube/optional_watch.cpp kube/watcher.cpp
  PUBLIC berth_kube_api berth_net)

berth_library(berth_protocol
  SOURCES protocol/batches.cpp protocol/inquiry.cpp protocol/join_token.cpp protocol/messages.cpp
  PUBLIC berth_base
  PRIVATE berth_crypto berth_json)

berth_test(common_test
  SOURCES base/base_test.cpp base/quantity_test.cpp json/field_test.cpp json/yaml_test.cpp
          kube/client_test.cpp kube/kubeconfig_test.cpp kube/watcher_test.cpp net/http_test.cpp
          net/url_test.cpp protocol/messages_test.cpp testing/scripted_server.cpp
  LINKS berth_kube berth_protocol)
