import io

import matplotlib.figure
import numpy as np
import PIL.Image
from scipy import integrate, linalg, optimize, sparse, special, stats

print(optimize.minimize(optimize.rosen, [1.3, 0.7, 0.8], method="L-BFGS-B").x.round(3))
print(round(integrate.quad(lambda x: special.j0(x) ** 2, 0, 5)[0], 8))
print(integrate.solve_ivp(lambda t, y: -0.5 * y, [0, 4], [2.0], t_eval=[1, 4]).y.round(4))
print(round(float(stats.ttest_ind([1, 2, 3, 4], [2, 4, 6, 9]).pvalue), 8), stats.norm.ppf(0.975).round(6))
grid = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(50, 50), format="csc")
print(sparse.linalg.spsolve(grid, np.ones(50))[:3].round(6), linalg.eigvalsh(grid.toarray())[-1].round(6))

figure = matplotlib.figure.Figure(figsize=(4, 3))
axes = figure.subplots()
axes.plot(np.sin(np.linspace(0, 7, 100)), label=r"$\sin x$")
axes.bar([20, 60], [0.5, -0.5], width=10, color="red")
axes.legend()
picture = io.BytesIO()
figure.savefig(picture, format="png", dpi=50)
pixels = np.asarray(PIL.Image.open(picture).convert("RGB"))
print(pixels.shape, int((pixels == [255, 0, 0]).all(axis=2).sum()))
