from setuptools import find_packages, setup

# s2sad/templates is a symbolic link, which a checkout on Windows may lack, so that package is named here.
setup(packages=sorted({*find_packages(include=["s2sad", "s2sad.*"]), "s2sad.templates"}))
