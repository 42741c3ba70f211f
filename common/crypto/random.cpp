#include <openssl/rand.h>

#include "common/base/check.h"
#include "common/crypto/bytes.h"

namespace berth {

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  BERTH_CHECK(RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(count)) ==
              1);
  return bytes;
}

}  // namespace berth
