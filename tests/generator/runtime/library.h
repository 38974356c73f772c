/* What C++ programs include. It is compiled ahead, since it costs more than the rest of one. */
#include <array>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>
#if __cplusplus > 201703L
#include <atomic>
#include <bitset>
#include <forward_list>
#include <span>
#include <string_view>
#include <tuple>
#include <valarray>
#include <variant>
#endif
