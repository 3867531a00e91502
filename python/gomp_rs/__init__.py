"""Runs this process's OpenMP code on gomp-rs, and says where its time goes.

Import it before the numerical libraries::

    import gomp_rs
    from sklearn.cluster import KMeans

    with gomp_rs.profile() as p:
        KMeans(50).fit(data)
    print(p)
"""

from ._profile import Profile, profile
from ._runtime import VERSION as __version__
from ._runtime import ProfileError
from ._span import span

__all__ = ["Profile", "ProfileError", "__version__", "profile", "span"]
