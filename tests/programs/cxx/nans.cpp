// Each step_* function is called five times, and makes its only NaN in the third call.
#include <Eigen/Core>
#include <cmath>
#include <deque>
#include <map>
#include <optional>
#include <valarray>
#include <variant>
#include <vector>

Eigen::MatrixXd grid = Eigen::MatrixXd::Ones(30, 40), grown = Eigen::MatrixXd::Ones(5, 6);
Eigen::VectorXd moved = Eigen::VectorXd::Ones(1000);
std::valarray<double> values(1.0, 100), roots(1.0, 100);
std::vector<float> floats(200, 1);
std::vector<double> copied(100, 1), pushed;
std::vector<Eigen::Vector3d> points(10, Eigen::Vector3d::Zero());
std::vector<Eigen::Vector3d> cloud(100, Eigen::Vector3d::Zero());
std::vector<std::vector<double>> rows(3, std::vector<double>(20));
std::map<int, double> entries;
std::deque<double> queue;
std::optional<double> maybe;
std::variant<int, double> either;

static double made(int call)
{
    return call == 3 ? NAN : call;
}

extern "C" {

void step_grid(int call)
{
    grid.row(7).array() += 1;
    grid(call, 2) = made(call);
}

void step_values(int call)
{
    values += 1.0;
    values[call] = made(call);
}

void step_floats(int call)
{
    for (float &value : floats)
        value += 1;
    floats[call] = made(call);
}

void step_moved(int call)
{
    Eigen::VectorXd next = moved * 2;
    next(697 + call) = made(call);
    moved = std::move(next);
}

void step_grown(int call)
{
    grown.conservativeResize(grown.rows() + 1, 6);
    grown.row(grown.rows() - 1).setOnes();
    grown(grown.rows() - 1, 4) = made(call);
    grown(1, 2) += 1;
}

void step_roots(int call)
{
    std::valarray<double> next = roots;
    next[call] = made(call);
    roots = std::move(next);
}

void step_copied(int call)
{
    std::vector<double> next = copied;
    next[50 + call] = made(call);
    copied = std::move(next);
}

void step_pushed(int call)
{
    pushed.push_back(made(call));
}

void step_points(int call)
{
    std::vector<Eigen::Vector3d> next = points;
    for (Eigen::Vector3d &point : next)
        point.z() += 1;
    next[call + 4].y() = made(call);
    points = std::move(next);
}

void step_rows(int call)
{
    std::vector<std::vector<double>> next = rows;
    next[1][call] = made(call);
    rows = std::move(next);
}

void step_entries(int call)
{
    entries[call] = made(call);
}

void step_queue(int call)
{
    queue.push_back(made(call));
}

void step_maybe(int call)
{
    if (call == 3)
        maybe = NAN;
}

void step_either(int call)
{
    if (call == 3)
        either = double(NAN);
}
}

int main()
{
    void (*steps[])(int) = {step_grid,    step_values, step_floats, step_moved,  step_grown,
                            step_roots,   step_copied, step_pushed, step_points, step_rows,
                            step_entries, step_queue,  step_maybe,  step_either};
    for (int call = 1; call <= 5; call++) {
        if (call == 3)
            steps[0] = step_grid; // BEFORE
        if (call == 4)
            steps[0] = step_grid; // AFTER
        for (auto step : steps)
            step(call);
    }
    for (Eigen::Vector3d &point : cloud) // END
        point.z() = 1;
    cloud[80].x() = NAN;
    return 0; // SCATTERED
}
